/* Follows the graph along a line. */
#include "libcommon/event/shapes_steps.h"

#include "libcommon/event/skip.h"

#ifdef VECTOR_NAME

VECTOR_INLINE bool text_fits(const struct step *step, const char *at) {
    const uint64_t alike = match_bits(window_at(at) == window_at(step->text));
    return (alike | UINT64_MAX << step->length) == UINT64_MAX;
}

/* A duplicate key may have to undo fields below it, which is left to the parser. */
VECTOR_INLINE bool pick(struct value *place, struct value value) {
    if (place->kind != VALUE_MISSING)
        return false;
    *place = value;
    return true;
}

/* Each of these takes the byte after a step's text, and returns where the next step starts. */

VECTOR_INLINE const char *read_string(const char *body, uint32_t field, struct value *values) {
    enum value_kind kind = VALUE_STRING;
    const char *quote = skip_plain(body);
    if (__builtin_expect(*quote != '"', 0)) {
        kind = VALUE_ESCAPED_STRING;
        if (!(quote = skip_body(quote)))
            return NULL;
    }
    const struct value string = value_of_span(kind, text_between(body - 1, quote + 1));
    return field == NO_FIELD || pick(&values[field], string) ? quote + 1 : NULL;
}

VECTOR_INLINE const char *read_atom(const char *atom, uint32_t field, struct value *values) {
    const char *end = skip_atom(atom);
    if (end && field != NO_FIELD && !pick(&values[field], value_of_json(text_between(atom, end))))
        return NULL;
    return end;
}

VECTOR_INLINE const char *carry_out(const struct step *step, const char *at, struct value *values) {
    if (__builtin_expect(step->action == STEP_STRING, 1))
        return read_string(at, step->field, values);
    if (__builtin_expect(step->action == STEP_ATOM, 1))
        return read_atom(at, step->field, values);
    if (step->action == STEP_OPEN)
        return pick(&values[step->field], value_of_json(text_between(at - 1, at))) ? at : NULL;
    if (step->action == STEP_CLOSE)
        values[step->field].length = (uint32_t)(at - values[step->field].json);
    return at;
}

/* The text before an atom also fits where another kind of value follows, so a step that fails gives
 * way to the next successor. */
VECTOR struct shape_match shapes_match(const struct shapes *shapes, const char *line,
                                       struct value *values) {
    const uint16_t *link = shapes->steps[FIRST_STEP].successors;
    const char *at = line;
    for (size_t comparisons = 1;; comparisons++) {
        const struct step *step = &shapes->steps[*link++];
        if (__builtin_expect(!text_fits(step, at), 0))
            continue;
        const char *after = carry_out(step, at + step->length, values);
        if (!after)
            continue;
        if (step->action == STEP_FAIL)
            return (struct shape_match){NULL, comparisons};
        if (step->action == STEP_END) {
            values[WHOLE_EVENT] = value_of_span(VALUE_OBJECT, text_between(line, line_end(after)));
            return (struct shape_match){after, comparisons};
        }
        at = after;
        link = step->successors;
    }
}

#endif
