/* Reads the times that events carry. */
#ifndef LIBCOMMON_TIME_TIMESTAMP_H
#define LIBCOMMON_TIME_TIMESTAMP_H

#include "libcommon/json/value.h"

/* Gives epoch milliseconds, rounded down, for:
 *  - a number, or a string that holds one, of epoch seconds, milliseconds, microseconds or
 *    nanoseconds, whichever is the first to put it before the year 5138;
 *  - ISO 8601 or RFC 3339 text, which is in UTC unless it has an offset.
 * Returns false for anything else. */
bool timestamp_read(struct value value, struct buffer *spare, int64_t *ms);

#endif
