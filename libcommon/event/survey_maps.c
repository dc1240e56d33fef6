#include "libcommon/event/survey_maps.h"

#ifdef VECTOR_NAME

/* Most words hold few bits, and writing a fixed number of places whether they are there or not
 * costs less than a branch that cannot be predicted. */
VECTOR uint32_t map_list(const union map *map, uint32_t word_count, uint32_t *places) {
    enum { AT_ONCE = 4 };
    uint32_t count = 0;
    for (uint32_t first = 0; first < word_count; first += 64) {
        for (uint64_t busy = map_busy_words(map, first, word_count); busy; busy &= busy - 1) {
            const uint32_t word = first + lowest_bit(busy);
            uint64_t rest = map->words[word];
            /* Without volatile, gcc packs the places into a vector, at twice the cost. */
            volatile uint32_t *out = places + count;
            count += (uint32_t)__builtin_popcountll(rest);
            do {
#pragma GCC unroll 4
                for (uint32_t i = 0; i < AT_ONCE; i++, rest &= rest - 1)
                    *out++ = 64 * word + lowest_bit(rest);
            } while (rest);
        }
    }
    return count;
}

#endif
