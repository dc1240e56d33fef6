/* The parameters in a URL. */
#ifndef LIBCOMMON_NET_FORM_H
#define LIBCOMMON_NET_FORM_H

#include "libcommon/base/arena.h"
#include "libcommon/base/buffer.h"

/* The first value of a parameter, decoded, or NULL. A stray "%" stands for itself, and so does
 * "%00". */
const char *form_find(struct arena *arena, struct text query, const char *name);

const char *form_decode(struct arena *arena, struct text text);

/* Appends text with all but letters, digits, "-._~" and the `spared` characters escaped. */
void form_encode(struct buffer *url, struct text text, const char *spared);

/* Appends a parameter to a URL, with the "?" or "&" before it. */
void form_add(struct buffer *url, const char *name, struct text value);

#endif
