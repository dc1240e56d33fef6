/* A bit for each byte of a chunk of lines. */
#ifndef LIBCOMMON_EVENT_MAP_H
#define LIBCOMMON_EVENT_MAP_H

#include "libcommon/event/survey.h"
#include "libcommon/vector/bits.h"

#ifdef VECTOR_NAME

/* A pass, or its twin from wide.c. */
#ifdef WIDE_VECTOR_NAME
#define OF_WIDTH(is_wide, pass) ((is_wide) ? pass##_wide : (pass))
#else
#define OF_WIDTH(is_wide, pass) (pass)
#endif

/* Uneven, so that the same place in different arrays falls in different sets of the cache. */
enum { MOST_BYTES = SURVEY_LONGEST + 18 * 256, MOST_WORDS = MOST_BYTES / 64 };

union map {
    _Alignas(64) bits strides[MOST_BYTES / STRIDE];
    uint64_t words[MOST_WORDS];
    uint8_t bytes[MOST_BYTES / 8];
};

VECTOR_INLINE void map_set(union map *map, uint32_t at) {
    map->words[at / 64] |= UINT64_C(1) << at % 64;
}

VECTOR_INLINE bool map_has(const union map *map, uint32_t at) {
    return map->words[at / 64] >> at % 64 & 1;
}

enum { MAP_WINDOW = 56 };
#define PAST_MAP_WINDOW (UINT64_C(1) << MAP_WINDOW)

/* At least MAP_WINDOW bits, from `at` on. */
VECTOR_INLINE uint64_t map_window(const union map *map, size_t at) {
    return load_word(map->bytes + at / 8) >> at % 8;
}

/* The first set bit from `at` on. There must be one. */
VECTOR_INLINE size_t map_next(const union map *map, size_t at) {
    uint64_t ahead;
    while (__builtin_expect(!(ahead = map_window(map, at)), 0))
        at += MAP_WINDOW;
    return at + lowest_bit(ahead);
}

/* Most maps are sparse, so a loop over one goes by groups of 64 words and visits only those that
 * are not zero. This gives one bit for each such word from `first` on, short of `word_count`. */
VECTOR_INLINE uint64_t map_busy_words(const union map *map, uint32_t first, uint32_t word_count) {
    uint64_t busy = 0;
#pragma GCC unroll 32
    for (uint32_t word = 0; word < 64; word += LANES)
        busy |= busy_lanes(*(const bits *)(map->words + first + word)) << word;
    return word_count - first < 64 ? busy & ((UINT64_C(1) << (word_count - first)) - 1) : busy;
}

/* Lists the places of a map's bits in order, and returns how many. */
VECTOR uint32_t map_list(const union map *map, uint32_t word_count, uint32_t *places);

#endif
#endif
