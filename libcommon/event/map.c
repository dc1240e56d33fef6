#include "libcommon/event/map.h"

#ifdef VECTOR_NAME

enum { USUAL_BITS = 4 }; /* At most, in a word. */

VECTOR uint32_t map_list(const union map *map, uint32_t word_count, uint32_t *places) {
    uint32_t count = 0;
    for (uint32_t first = 0; first < word_count; first += 64) {
        for (uint64_t busy = map_busy_words(map, first, word_count); busy; busy &= busy - 1) {
            const uint32_t word = first + lowest_bit(busy);
            list_bits(map->words[word], USUAL_BITS, 64 * word, places + count);
            count += (uint32_t)__builtin_popcountll(map->words[word]);
        }
    }
    return count;
}

#endif
