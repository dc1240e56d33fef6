/* A stride of input as bit masks, one bit a byte, with the first byte in the lowest bit of the
 * first lane. The processor's header supplies the type and the moves between lanes;
 * what is built on them, here and elsewhere, is the same for every processor. */
#ifndef LIBCOMMON_VECTOR_BITS_H
#define LIBCOMMON_VECTOR_BITS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "libcommon/base/alloc.h"
#include "libcommon/vector/squeeze.h"

#if defined(WIDE_VECTORS)
#include "libcommon/vector/bits_avx512.h"
#elif defined(__x86_64__)
#include "libcommon/vector/bits_avx2.h"
#elif defined(__aarch64__)
#include "libcommon/vector/bits_neon.h"
#endif

#ifdef VECTOR_NAME

enum { STRIDE = 8 * sizeof(bits), LANES = sizeof(bits) / sizeof(uint64_t) };

/* bit[k] holds bit k of every byte, so that any class of characters is a little logic. */
struct planes {
    bits bit[8];
};

#ifndef WIDE_VECTORS /* It has instructions for these. */

/* Shifts each lane, and fills it from the top of the same lane of `below`. */
VECTOR_INLINE bits shift_up(bits marks, uint32_t distance, bits below) {
    return marks << distance | below >> (64 - distance);
}

/* Within each lane. */
VECTOR_INLINE bits running_xor(bits toggles) {
#pragma GCC unroll 6
    for (uint32_t distance = 1; distance < 64; distance *= 2)
        toggles ^= toggles << distance;
    return toggles;
}

/* One of the three rounds that transpose the 8 by 8 bits at each byte of eight vectors. */
VECTOR_INLINE void swap_bits(bits rows[8], uint32_t distance, uint64_t lower_bits) {
#pragma GCC unroll 8
    for (uint32_t i = 0; i < 8; i++) {
        if (i & distance)
            continue;
        const bits differing = (rows[i] >> distance ^ rows[i + distance]) & lower_bits;
        rows[i + distance] ^= differing;
        rows[i] ^= differing << distance;
    }
}

VECTOR_INLINE void transpose_into(bits planes[8], const char *text, const uint8_t initials[16],
                                  bits *initial) {
    deal_bytes(text, planes);
    bits found = {0};
#pragma GCC unroll 8
    for (uint32_t i = 1; i <= 8; i++)
        found = (found + found) | look_up(initials, planes[8 - i]);
    swap_bits(planes, 1, UINT64_C(0x5555555555555555));
    swap_bits(planes, 2, UINT64_C(0x3333333333333333));
    swap_bits(planes, 4, UINT64_C(0x0F0F0F0F0F0F0F0F));
    if (initial)
        *initial = found | planes[7];
}

/* Writes the place of each bit, in batches of the `usual` most: to write a few that mean nothing
 * costs less than a branch that cannot be predicted. Without volatile, gcc packs them into a
 * vector, at twice the cost. */
VECTOR_INLINE void list_bits(uint64_t word, uint32_t usual, uint32_t base,
                             volatile uint32_t *places) {
    do {
#pragma GCC unroll 8
        for (uint32_t i = 0; i < usual; i++, word &= word - 1)
            *places++ = base + lowest_bit(word);
    } while (word);
}

VECTOR_INLINE window load_window(const char *text) {
    window bytes;
    memcpy(&bytes, text, sizeof bytes);
    return bytes;
}

/* One bit for each of 64 bytes. */
VECTOR_INLINE uint64_t find_byte(const char *text, uint8_t byte) {
    uint64_t found = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < 64; i += sizeof(window))
        found |= match_bits(load_window(text + i) == (int8_t)byte) << i;
    return found;
}

/* A step towards a hash. */
VECTOR_INLINE uint64_t fold_lanes(bits lanes) {
    uint64_t sum = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < LANES; i++)
        sum = (sum << 11 | sum >> 53) + lanes[i];
    return sum;
}

#endif

/* `initial`, if not NULL, gets at least the bytes whose low four bits `initials` marks. */
VECTOR_INLINE struct planes transpose(const char *text, const uint8_t initials[16], bits *initial) {
    struct planes planes;
    transpose_into(planes.bit, text, initials, initial);
    return planes;
}

VECTOR_INLINE bits bit_is(const struct planes *planes, uint32_t k, uint32_t byte) {
    return byte >> k & 1 ? planes->bit[k] : ~planes->bit[k];
}

/* With a constant byte these fold to a few ANDs, which the compiler shares between characters. */
VECTOR_INLINE bits high_half_is(const struct planes *p, uint32_t byte) {
    return (bit_is(p, 7, byte) & bit_is(p, 6, byte)) & (bit_is(p, 5, byte) & bit_is(p, 4, byte));
}

VECTOR_INLINE bits low_half_is(const struct planes *p, uint32_t byte) {
    return (bit_is(p, 3, byte) & bit_is(p, 2, byte)) & (bit_is(p, 1, byte) & bit_is(p, 0, byte));
}

VECTOR_INLINE bits byte_is(const struct planes *planes, uint32_t byte) {
    return high_half_is(planes, byte) & low_half_is(planes, byte);
}

/* The functions below keep in `carry`, zero at first, what one stride owes to the next. */

/* Hands the top bit of each lane to the bottom of the next. */
VECTOR_INLINE bits carry_over(bits tops, bits *carry) {
    const bits carried = lanes_up_one(tops >> 63, *carry);
    *carry = tops >> 63;
    return carried;
}

/* Moves the marks on by 1 to 63 bytes. */
VECTOR_INLINE bits advance_by(bits marks, uint32_t distance, bits *carry) {
    const bits below = lanes_up_one(marks, *carry);
    *carry = marks;
    return shift_up(marks, distance, below);
}

/* The byte after each marked one. */
VECTOR_INLINE bits advance(bits marks, bits *carry) {
    return advance_by(marks, 1, carry);
}

/* Adding a mark to a run of ones clears the run and sets the bit after it. A carry goes to the
 * next lane and no further, so the caller must distrust a run that fills a lane. */
VECTOR_INLINE bits add_through(bits marks, bits runs, bits *carry) {
    const bits sum = runs + marks;
    return sum + carry_over(runs & ~sum, carry);
}

/* The byte after each run that has a mark at its start. */
VECTOR_INLINE bits after_runs(bits marks, bits runs, bits *carry) {
    return add_through(marks, runs, carry) & ~runs;
}

/* For each mark, the next byte that is not space. No mark is itself on a space. */
VECTOR_INLINE bits next_token(bits marks, bits space, bits *carry) {
    const bits sum = space + (marks << 1);
    return (sum + carry_over(marks | (space & ~sum), carry)) & ~space;
}

/* All ones in each lane that is all ones. */
VECTOR_INLINE bits full_lanes(bits runs) {
    return (bits)(runs == ~(bits){0});
}

/* Ones from each of `set` up to, but not including, the next of `reset`, however far that is.
 * No byte is in both. */
VECTOR_INLINE bits latch(bits set, bits reset, uint64_t *carry) {
    const bits on = set | (~reset & (reset - set));
    const uint64_t starting = lane_tops(on),
                   passing = starting | (busy_lanes(reset) ^ ((1U << LANES) - 1));
    const uint64_t entering = (passing + starting + *carry) ^ passing ^ starting;
    *carry = entering >> LANES;
    return on | only_lanes((reset - 1) & ~reset, entering);
}

/* Ones from each odd toggle up to, but not including, the next. */
VECTOR_INLINE bits between_toggles(bits toggles, bits *carry) {
    toggles = running_xor(toggles);
    const bits odd_within = -(toggles >> 63);
    const bits odd_so_far = lanes_running_xor(odd_within) ^ *carry;
    *carry = lanes_all_last(odd_so_far);
    return toggles ^ odd_within ^ odd_so_far;
}

#endif
#endif
