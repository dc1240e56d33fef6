/* The last pass of a survey: gives each line its verdict, and finds the wanted fields. */
#include "libcommon/event/survey_maps.h"

#include "libcommon/json/walk.h"

#ifdef VECTOR_NAME

/* The other passes leave it open whether a line is one object and nothing else. It starts at
 * `start`, and its first mark is `*mark`, which moves on to the next line's. */
VECTOR_INLINE struct survey_line find_object(const struct survey *s, uint32_t start, size_t *mark) {
    const char *text = s->text;
    const size_t first = *mark;
    const uint32_t opener = s->mark_at[first];
    size_t last = text[opener] == '{' ? s->closed_by[first] : first;
    const uint32_t closer = s->mark_at[last];
    last += text[closer] != '\n';
    while (text[s->mark_at[last]] != '\n')
        last++;
    *mark = last + 1;

    const uint32_t newline = s->mark_at[last];
    uint32_t end = newline;
    while (start < opener && is_space(text[start]))
        start++;
    while (end > closer + 1 && is_space(text[end - 1]))
        end--;
    const bool whole = start == opener && end == closer + 1 && text[opener] == '{';
    return (struct survey_line){newline, start, whole ? end - start : 0};
}

VECTOR_INLINE void forget_candidates(struct survey *s, uint32_t start, uint32_t end) {
    for (uint32_t word = start / 64; word <= end / 64; word++) {
        const uint64_t from_start = word == start / 64 ? UINT64_MAX << start % 64 : UINT64_MAX;
        const uint64_t to_end = word == end / 64 ? UINT64_MAX >> (63 - end % 64) : UINT64_MAX;
        s->candidate.words[word] &= ~(from_start & to_end);
    }
}

VECTOR_INLINE void judge_lines(struct survey *s) {
    const uint32_t length = s->length;
    map_set(&s->suspect, length); /* So that there is always a next one. */
    size_t next_suspect = s->any_suspect ? map_next(&s->suspect, 0) : length;
    struct survey_line *out = s->lines;
    size_t mark = 0;
    for (uint32_t start = 0; start < length; start = out++->newline + 1) {
        *out = find_object(s, start, &mark);
        if (__builtin_expect(out->object_length > 0 && next_suspect > out->newline, 1))
            continue;
        out->object_length = 0;
        forget_candidates(s, start, out->newline);
        if (next_suspect <= out->newline)
            next_suspect = map_next(&s->suspect, out->newline + 1);
    }
}

/* Leaves in `places` the keys that pass the second sieve too, and returns how many. */
VECTOR_INLINE size_t sieve_candidates(struct survey *s) {
    size_t count = map_list(&s->candidate, s->word_count, s->places), kept = 0;
    while (count > 0 && s->places[count - 1] >= s->length)
        count--;
    const char *text = s->text;
    const uint8_t *pairs = s->fields->pairs;
    for (size_t i = 0; i < count; i++) {
        const uint32_t name = s->places[i];
        s->places[kept] = name;
        kept += pairs[name_pair(text + name)];
    }
    return kept;
}

/* The number of the first mark from `at` on. */
VECTOR_INLINE size_t mark_from(const struct survey *s, size_t at) {
    const uint64_t earlier = s->structure.words[at / 64] & ((UINT64_C(1) << at % 64) - 1);
    return s->marks_before[at / 64] + (size_t)__builtin_popcountll(earlier);
}

VECTOR_INLINE void pick_members(struct survey *s, size_t key_count) {
    const struct fields fields = *s->fields; /* A copy can stay in registers. */
    const char *text = s->text;
    struct survey_hit *out = s->hits;
    for (size_t i = 0; i < key_count; i++) {
        const size_t name = s->places[i], after_key = map_next(&s->edge, name);
        out->first_namesake =
            *fields_slot(&fields, (struct text){text + name, after_key - 1 - name});
        if (!out->first_namesake)
            continue;
        const size_t start = map_next(&s->edge, after_key + 1), mark = mark_from(s, name);
        const uint32_t if_bracket = -(uint32_t)(s->mark_at[mark] == start); /* Spares a branch. */
        out->start = (uint32_t)start;
        out->end = ((s->mark_at[s->closed_by[mark]] + 1) & if_bracket) |
                   ((uint32_t)map_next(&s->edge, start + 1) & ~if_bracket);
        out->within = s->mark_at[s->open_after[mark - 1] / OPEN_MARK];
        out++;
    }
    out->start = UINT32_MAX;
}

VECTOR void survey_picking(struct survey *survey) {
    map_set(&survey->edge, survey->length); /* An empty object may be the last value. */
    judge_lines(survey);
    pick_members(survey, sieve_candidates(survey));
}

#endif
