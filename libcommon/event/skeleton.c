#include "libcommon/event/skeleton.h"

#include <assert.h>

#include "libcommon/event/characters.h"

#ifdef VECTOR_NAME

enum { USUAL_HOLES = 6, USUAL_LINES = 2 }; /* At most, in 64 bytes. */

struct skeleton_carries {
    struct character_carries characters;
    bits string, digit, zero, run;
    uint64_t member, array;
};

/* Where no key can be: from a colon to the next member, and from the start of an array to its first
 * object or end. The values that this overlooks stay in the skeleton, which does no harm. Nor
 * does a latch that the line before left on, since the brace that opens an event resets both. */
VECTOR_INLINE bits among_values(const struct planes *p, bits outside,
                                struct skeleton_carries *carry) {
    const bits brace = byte_is(p, '{');
    return latch(outside & byte_is(p, ':'), outside & (brace | byte_is(p, ',')), &carry->member) |
           latch(outside & byte_is(p, '['), outside & (brace | byte_is(p, ']')), &carry->array);
}

/* The digit after a leading zero stays, since only an exponent may have it. */
VECTOR_INLINE bits plain_digits(const struct planes *p, struct skeleton_carries *carry) {
    const bits digit = decimal_digits(p);
    const bits leading_zero = byte_is(p, '0') & ~advance(digit | byte_is(p, '.'), &carry->digit);
    return digit & ~advance(leading_zero, &carry->zero);
}

/* Returns the faults. */
VECTOR_INLINE bits mark_stride(struct skeleton *skeleton, const char *text, size_t i,
                               struct skeleton_carries *carry) {
    const struct planes p = transpose(text + i * STRIDE, (const uint8_t[16]){0}, NULL);
    const struct characters found = characters_of(&p, &carry->characters);
    const bits in_string = between_toggles(found.quote, &carry->string);
    const bits values = among_values(&p, ~in_string, carry);
    const bits digit = plain_digits(&p, carry) & ~in_string;
    const bits first = (in_string & found.quote) | (digit & ~advance(digit, &carry->run));
    skeleton->listed.strides[i] = (values & first) | byte_is(&p, '\n');
    skeleton->kept.strides[i] = ~(values & (in_string | digit)) | first;
    skeleton->backslash.strides[i] = found.backslash;
    return found.suspect | (in_string & found.control);
}

/* The first bytes of a stride. What lies past the chunk in its last is no concern of ours. */
VECTOR_INLINE bits first_bytes(size_t length) {
    bits marks = ~(bits){0};
    for (size_t lane = 0; lane < LANES; lane++)
        if (length < 64 * (lane + 1))
            marks[lane] = length > 64 * lane ? (UINT64_C(1) << length % 64) - 1 : 0;
    return marks;
}

VECTOR_INLINE bool mark_chunk(struct skeleton *skeleton, struct text chunk) {
    const size_t last = chunk.length / STRIDE;
    struct skeleton_carries carries = {0};
    bits earlier = {0}, latest = {0};
    for (size_t i = 0; i <= last; i++) {
        earlier |= latest;
        latest = mark_stride(skeleton, chunk.data, i, &carries);
    }
    const bits inside = first_bytes(chunk.length % STRIDE);
    skeleton->kept.strides[last] &= inside;
    return !any(earlier | (latest & inside));
}

/* Returns their length. A quote or digit is raised to a HOLE, and a newline to a LINE_END. */
VECTOR_INLINE size_t gather_bones(struct skeleton *skeleton, struct text chunk) {
    char *bones = skeleton->bones;
    uint32_t *places = skeleton->places;
#pragma GCC unroll 2
    for (size_t i = 0; 64 * i < chunk.length; i++) {
        const uint64_t kept = skeleton->kept.words[i], listed = skeleton->listed.words[i];
        squeeze(chunk.data + 64 * i, kept, listed, bones);
        list_bits(listed, USUAL_HOLES, (uint32_t)(64 * i), places);
        bones += __builtin_popcountll(kept);
        places += __builtin_popcountll(listed);
    }
    return (size_t)(bones - skeleton->bones);
}

VECTOR_INLINE void find_line_ends(struct skeleton *skeleton, size_t length) {
    uint32_t *ends = skeleton->line_ends;
    memset(skeleton->bones + length, 0, 64);
    for (size_t at = 0; at < length; at += 64) {
        const uint64_t newlines = find_byte(skeleton->bones + at, LINE_END);
        list_bits(newlines, USUAL_LINES, (uint32_t)at, ends);
        ends += __builtin_popcountll(newlines);
    }
    skeleton->line_count = (uint32_t)(ends - skeleton->line_ends);
}

VECTOR_INLINE void find_backslashes(struct skeleton *skeleton, uint32_t word_count) {
    for (uint32_t first = 0; first <= word_count; first += 64)
        skeleton->backslash_word.words[first / 64] =
            map_busy_words(&skeleton->backslash, first, word_count);
    map_set(&skeleton->backslash_word, word_count);
}

VECTOR bool skeleton_of_chunk(struct skeleton *skeleton, struct text chunk) {
    assert(chunk.length <= SHAPES_LONGEST);
    if (!mark_chunk(skeleton, chunk))
        return false;
    find_line_ends(skeleton, gather_bones(skeleton, chunk));
    find_backslashes(skeleton, (uint32_t)chunk.length / 64 + 1);
    return true;
}

#endif
