/* Fast random numbers that a seed reproduces (SplitMix64). Not for secrets. */
#ifndef LIBCOMMON_BASE_RANDOM_H
#define LIBCOMMON_BASE_RANDOM_H

#include <stdint.h>

struct random {
    uint64_t state;
};

/* A seed that differs from call to call and from run to run. */
uint64_t random_seed(void);

/* Scatters the bits of a number, one to one. */
static inline uint64_t random_mix(uint64_t z) {
    z = (z ^ z >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    z = (z ^ z >> 27) * UINT64_C(0x94d049bb133111eb);
    return z ^ z >> 31;
}

static inline uint64_t random_next(struct random *random) {
    return random_mix(random->state += UINT64_C(0x9e3779b97f4a7c15));
}

static inline uint32_t random_below(struct random *random, uint32_t bound) {
    return (uint32_t)((random_next(random) >> 32) * bound >> 32);
}

/* At least 0 and less than 1. */
static inline double random_fraction(struct random *random) {
    return (double)(random_next(random) >> 11) * 0x1p-53;
}

#endif
