#ifndef LIBCOMMON_TIME_CLOCK_H
#define LIBCOMMON_TIME_CLOCK_H

#include <stdint.h>

#define NEVER INT64_MAX /* As a time, or as a length of time. */

int64_t clock_wall_ms(void);   /* Since the epoch. */
int64_t clock_steady_ms(void); /* Since some moment; it is never set back. */

/* time + span, for a span that is not negative, or NEVER if either is. */
static inline int64_t time_after(int64_t time, int64_t span) {
    return span == NEVER || time > NEVER - span ? NEVER : time + span;
}

/* Rounds down, also before the epoch. */
static inline int64_t time_floor(int64_t time, int64_t unit) {
    const int64_t rest = time % unit;
    return time - (rest < 0 ? rest + unit : rest);
}

static inline int64_t time_min(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t time_max(int64_t a, int64_t b) {
    return a > b ? a : b;
}

/* A span as poll() takes it. */
static inline int poll_timeout(int64_t span_ms) {
    return (int)time_max(0, time_min(span_ms, INT32_MAX));
}

#endif
