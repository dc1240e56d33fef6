/* Hides values before any query sees them, so that "where" cannot be used to guess one. */
#ifndef LIBPUBLISH_MASK_H
#define LIBPUBLISH_MASK_H

#include "libcommon/cli/options.h"
#include "libcommon/json/value.h"

/* Whether some text might have a key to mask. It need not be valid JSON. */
bool mask_may_apply(struct strings keys, struct text json);

/* Appends a valid object with "***" for each of the keys, however often it comes and however it is
 * spelled. A key with dots is masked wherever a query would find it: whole, or by descending. */
void mask_write(struct buffer *out, struct strings keys, struct value object);

#endif
