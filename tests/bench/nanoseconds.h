#ifndef TESTS_BENCH_NANOSECONDS_H
#define TESTS_BENCH_NANOSECONDS_H

#include <stdint.h>
#include <time.h>

enum { NS_PER_S = 1000000000 };

static inline int64_t nanoseconds(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * NS_PER_S + now.tv_nsec;
}

#endif
