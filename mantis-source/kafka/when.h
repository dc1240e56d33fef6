/* A place in a partition, as --from and --until name it. */
#ifndef MANTIS_SOURCE_KAFKA_WHEN_H
#define MANTIS_SOURCE_KAFKA_WHEN_H

#include "libcommon/base/text.h"

struct when {
    enum { WHEN_UNSAID, WHEN_EARLIEST, WHEN_LATEST, WHEN_OFFSET, WHEN_TIME } kind;
    int64_t value; /* An offset, or epoch milliseconds. */
};

/* Takes earliest, latest or end; an offset; ISO 8601 text, or "@" and an epoch time; or a duration,
 * which is so long before `now`. NULL is unsaid. */
bool when_read(const char *text, int64_t now, struct when *when);

#endif
