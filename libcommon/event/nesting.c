/* The second pass of a survey: matches brackets, and checks that only objects have keys. */
#include "libcommon/event/survey_maps.h"

#ifdef VECTOR_NAME

VECTOR_INLINE void count_marks(struct survey *s) {
    uint32_t before = 0;
    for (uint32_t first = 0, count = s->word_count; first < count; first += LANES) {
#pragma GCC unroll 4
        for (size_t word = first; word < (size_t)first + LANES; word++) {
            s->marks_before[word] = before;
            before += (uint32_t)__builtin_popcountll(s->structure.words[word]);
        }
    }
}

/* What each kind of mark does to the stack of open brackets. */
static const struct {
    uint8_t step[128]; /* Added to the depth. */
    uint8_t keep[128]; /* ANDed with the depth: a newline starts afresh, whatever was left open. */
    uint8_t kind[128]; /* What an opening bracket puts on the stack. */
    uint8_t forbid[128]; /* What a closing bracket must not find there. */
} effects = {
    .step = {['{'] = 1, ['['] = 1, ['}'] = 0xFF, [']'] = 0xFF},
    .keep = {['{'] = 0xFF, ['['] = 0xFF, ['}'] = 0xFF, [']'] = 0xFF},
    .kind = {['{'] = OPEN_OBJECT, ['['] = OPEN_ARRAY},
    .forbid = {['}'] = OPEN_ARRAY, [']'] = OPEN_OBJECT},
};

/* Lists in `places` where an array starts or stops being innermost, and returns how many. */
VECTOR_INLINE size_t match_brackets(struct survey *s) {
    enum { DEEPEST = 128 }; /* The depth wraps, so one closer too many counts as deeper too. */
    const uint8_t deepest = (uint8_t)(s->max_depth < DEEPEST ? s->max_depth : DEEPEST);
    const uint8_t *text = (const uint8_t *)s->text;
    const size_t count = s->mark_count;
    uint32_t *stack = s->stack, open = stack[0];
    size_t toggles = 0;
    uint8_t depth = 0;
    for (size_t mark = 0; mark < count; mark++) {
        const uint32_t at = s->mark_at[mark], before = open;
        const uint8_t c = text[at];
        s->closed_by[before / OPEN_MARK] = (uint32_t)mark; /* The last that finds it open. */
        stack[depth + 1] = (uint32_t)mark * OPEN_MARK + effects.kind[c];
        depth = (uint8_t)(depth + effects.step[c]) & effects.keep[c];
        if (__builtin_expect((before & effects.forbid[c]) || depth > deepest, 0)) {
            map_set(&s->suspect, at);
            depth = 0; /* Further up, the stack holds the brackets of other lines. */
        }
        s->open_after[mark] = open = stack[depth];
        s->places[toggles] = at;
        toggles += (open ^ before) & OPEN_ARRAY;
    }
    return toggles;
}

VECTOR_INLINE void check_keys(struct survey *s) {
    bits array_carry = {0}, key_carry = {0}, colon_carry = {0}, first_carry = {0};
    bits suspects = {0};
    for (uint32_t i = 0, count = s->stride_count; i < count; i++) {
        const bits toggles = s->array_toggle.strides[i], in_string = s->in_string.strides[i];
        const bits in_array = between_toggles(toggles, &array_carry) ^ toggles;
        const bits due = s->item.strides[i] & ~in_array, opening = due & in_string;
        const bits passed = add_through(opening, in_string, &key_carry);
        const bits key = in_string & ~passed, closing = passed & ~in_string;
        const bits colon = next_token(closing, s->space.strides[i], &colon_carry);
        /* A key with an escape might spell any name. */
        s->suspect.strides[i] |= (due & ~in_string) | (colon ^ s->colon.strides[i]) |
                                 (key & s->backslash.strides[i]) | full_lanes(key);
        suspects |= s->suspect.strides[i];
        s->candidate.strides[i] = advance(opening, &first_carry) & s->initial.strides[i];
    }
    s->any_suspect = any(suspects);
}

VECTOR void survey_nesting(struct survey *survey) {
    survey->mark_count = map_list(&survey->structure, survey->word_count, survey->mark_at);
    memset(survey->array_toggle.words, 0, survey->word_count * sizeof(uint64_t));
    for (size_t i = 0, toggles = match_brackets(survey); i < toggles; i++)
        map_set(&survey->array_toggle, survey->places[i]);
    check_keys(survey);
    count_marks(survey);
}

#endif
