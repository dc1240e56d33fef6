/* What the passes of a survey hand to each other. */
#ifndef LIBCOMMON_EVENT_SURVEY_MAPS_H
#define LIBCOMMON_EVENT_SURVEY_MAPS_H

#include "libcommon/event/bits.h"
#include "libcommon/event/survey.h"

#ifdef VECTOR_NAME

/* Uneven, so that the same place in different arrays falls in different sets of the cache. */
enum { MOST_BYTES = SURVEY_LONGEST + 18 * 256, MOST_WORDS = MOST_BYTES / 64 };

/* One bit for each byte of the chunk. */
union map {
    bits strides[MOST_BYTES / STRIDE];
    uint64_t words[MOST_WORDS];
    uint8_t bytes[MOST_BYTES / 8];
};

/* An open bracket is its mark's number times OPEN_MARK, plus its kind. */
enum { OPEN_ARRAY = 1, OPEN_OBJECT = 2, OPEN_MARK = 4 };

enum { NO_MARK = MOST_BYTES - 1 }; /* A number that no chunk reaches. */

struct survey {
    union map suspect;

    /* From tokens.c. */
    union map in_string; /* The opening quote and the body. */
    union map space, colon, backslash, initial;
    union map item;      /* The first byte of each member or element. */
    union map edge;      /* Each value's first byte, and the byte after each string or atom. */
    union map structure; /* Brackets and newlines: the marks. */
    union map unusual;   /* Atoms that take a closer look. */

    /* From nesting.c. Marks are known by their place in mark_at. */
    union map array_toggle;
    union map candidate; /* The first byte within each key that may be wanted. */
    uint32_t marks_before[MOST_WORDS];
    uint32_t mark_at[MOST_BYTES];
    uint32_t closed_by[MOST_BYTES];  /* For an opening bracket. */
    uint32_t open_after[MOST_BYTES]; /* The innermost bracket that is open after this mark. */
    uint32_t places[MOST_BYTES];     /* For whatever list a pass needs. */
    uint32_t stack[UINT8_MAX + 2];   /* Of open brackets, by depth. */
    uint32_t mark_count;
    bool any_suspect;

    /* From picking.c. */
    struct survey_line lines[MOST_BYTES];
    struct survey_hit hits[MOST_BYTES / (sizeof "\"\":0" - 1)];

    const char *text;
    uint32_t length, stride_count, word_count, max_depth;
    const struct fields *fields;
};

VECTOR void survey_tokens(struct survey *survey);
VECTOR void survey_nesting(struct survey *survey);
VECTOR void survey_picking(struct survey *survey);

VECTOR_INLINE void map_set(union map *map, uint32_t at) {
    map->words[at / 64] |= UINT64_C(1) << at % 64;
}

VECTOR_INLINE bool map_has(const union map *map, uint32_t at) {
    return map->words[at / 64] >> at % 64 & 1;
}

enum { MAP_WINDOW = 56 };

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
