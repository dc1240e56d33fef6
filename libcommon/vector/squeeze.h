/* What each processor's squeeze() has in common. It takes 64 bytes of text, adds RAISE to those
 * that are `raised`, stopping at 0xFF, and packs those that are `kept`. It may write 64 bytes. */
#ifndef LIBCOMMON_VECTOR_SQUEEZE_H
#define LIBCOMMON_VECTOR_SQUEEZE_H

#include <stdint.h>

enum { RAISE = 0xF0 };

/* A byte for each bit of the index, from the lowest, that says which bit it is. */
extern const uint64_t places_of_bits[256];

#endif
