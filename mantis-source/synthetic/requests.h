/* Makes up requests to an API gateway. All but `ts` follows from the state of `random`. */
#ifndef MANTIS_SOURCE_SYNTHETIC_REQUESTS_H
#define MANTIS_SOURCE_SYNTHETIC_REQUESTS_H

#include "libcommon/base/buffer.h"
#include "libcommon/base/random.h"

void request_write(struct buffer *out, struct random *random, int64_t ts); /* One line. */

#endif
