/* When to try again, and when to give up. It reads no clock. */
#ifndef LIBCOMMON_NET_PATIENCE_H
#define LIBCOMMON_NET_PATIENCE_H

#include <stdint.h>

/* The wait after so many failures in a row: doubling up to a cap, and between half of that and all
 * of it, by `chance` from 0 to 1, so that many clients do not come back together. */
int64_t backoff_ms(uint32_t failures, double chance);

/* Zero it, and set the limit. */
struct patience {
    int64_t limit_ms;
    int64_t failing_since;
    uint32_t failures; /* In a row. Set it to 0 after a success. */
};

enum { PATIENCE_SPENT = -1 };

/* Notes a failure, and returns how long to wait. One last try comes as the limit is reached, unless
 * the other side has asked for `least_ms` and that goes past it. */
int64_t patience_after_failure(struct patience *patience, int64_t now, int64_t least_ms,
                               double chance);

#endif
