/* A vector's worth of input, taken as bytes. */
#ifndef LIBCOMMON_EVENT_WINDOW_H
#define LIBCOMMON_EVENT_WINDOW_H

#include <string.h>

#include "libcommon/event/bits.h"

#ifdef VECTOR_NAME

enum { WINDOW = sizeof(window) };

/* A window full of each byte. Given a constant that it can see, gcc builds it anew at each use, in
 * three instructions. One from this table costs none. */
extern const uint8_t windows_full_of[256][WINDOW] __attribute__((visibility("hidden")));

VECTOR_INLINE window window_at(const void *at) {
    window bytes;
    memcpy(&bytes, at, sizeof bytes);
    return bytes;
}

VECTOR_INLINE window all(uint8_t byte) {
    return window_at(windows_full_of[byte]);
}

/* Bytes are signed, so those beyond ASCII are below all that are within it. */
VECTOR_INLINE window below(window bytes, uint8_t limit) {
    return bytes < all(limit);
}

/* The range may wrap round from 0xFF to 0. */
VECTOR_INLINE window in_range(window bytes, uint8_t first, uint8_t last) {
    typedef uint8_t wrapping __attribute__((vector_size(WINDOW)));
    const wrapping from_lowest = (wrapping)bytes + (wrapping)all((uint8_t)(0x80 - first));
    return below((window)from_lowest, (uint8_t)(0x80 - first + last + 1));
}

#endif
#endif
