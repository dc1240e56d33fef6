#include "tests/support/oracle.h"

static json_t *load(struct text json, bool *abstains) {
    *abstains = false;
    if (memchr(json.data, '\0', json.length)) /* jansson overlooks one after a number or word. */
        return NULL;
    json_error_t error;
    json_t *value = json_loadb(json.data, json.length,
                               JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, &error);
    *abstains = !value && (json_error_code(&error) == json_error_numeric_overflow ||
                           json_error_code(&error) == json_error_null_byte_in_key);
    return value;
}

json_t *oracle_read(struct text json) {
    bool abstains;
    return load(json, &abstains);
}

static bool is_inline_space(char c) {
    return c == ' ' || c == '\t' || c == '\r';
}

static struct text trimmed(struct text text) {
    while (text.length > 0 && is_inline_space(text.data[0]))
        text = text_from(text, 1);
    while (text.length > 0 && is_inline_space(text_end(text)[-1]))
        text.length--;
    return text;
}

static struct text event_in(struct text line) {
    if (text_starts_with(line, TEXT("\xEF\xBB\xBF")))
        line = text_from(line, 3);
    if (line.length > 0 && text_end(line)[-1] == '\r')
        line.length--;
    return line;
}

/* From the text, since jansson's tree lacks what a duplicate key has replaced. */
static int64_t depth_of(struct text json) {
    int64_t depth = 0, deepest = 0;
    bool in_string = false;
    for (size_t i = 0; i < json.length; i++) {
        const char c = json.data[i];
        i += c == '\\';
        in_string ^= c == '"';
        if (!in_string)
            depth += (c == '{' || c == '[') - (c == '}' || c == ']');
        deepest = depth > deepest ? depth : deepest;
    }
    return deepest;
}

static enum line_verdict verdict_on(struct text event, const json_t *tree,
                                    struct event_limits limits) {
    if (event.length > (size_t)limits.max_bytes)
        return LINE_BAD;
    if (trimmed(event).length == 0)
        return LINE_BLANK;
    return json_is_object(tree) && depth_of(event) <= limits.max_depth ? LINE_EVENT : LINE_BAD;
}

static bool same_span(struct text a, struct text b) {
    return a.data == b.data && a.length == b.length;
}

static bool value_matches(struct value value, const json_t *expected) {
    static const enum value_kind kinds[] = {
        [JSON_OBJECT] = VALUE_OBJECT, [JSON_ARRAY] = VALUE_ARRAY,
        [JSON_REAL] = VALUE_NUMERAL,  [JSON_STRING] = VALUE_ESCAPED_STRING,
        [JSON_TRUE] = VALUE_TRUE,     [JSON_FALSE] = VALUE_FALSE,
        [JSON_NULL] = VALUE_NULL};
    if (!expected)
        return value.kind == VALUE_MISSING;
    const struct text span = value_span(value);
    if (value.kind != kinds[json_typeof(expected)] || !same_span(span, trimmed(span)))
        return false;
    json_t *found = oracle_read(span);
    const bool equal = json_equal(found, expected);
    json_decref(found);
    return equal;
}

static const json_t *find(const json_t *tree, const struct fields *fields, uint32_t number) {
    if (number == WHOLE_EVENT)
        return tree;
    const struct field *field = &fields->list[number];
    return json_object_getn(find(tree, fields, field->parent), field->name.data,
                            field->name.length);
}

static const char *objection_to_event(struct text event, const json_t *tree,
                                      const struct fields *fields, const struct outcome *outcome) {
    const struct value whole = outcome->values[WHOLE_EVENT];
    if (!same_span(outcome->line, event))
        return "the extent of the line";
    if (whole.kind != VALUE_OBJECT || !same_span(value_span(whole), trimmed(event)))
        return "the extent of the object";
    for (uint32_t field = WHOLE_EVENT + 1; field < fields->count; field++)
        if (!value_matches(outcome->values[field], find(tree, fields, field)))
            return "a field";
    return NULL;
}

const char *oracle_objection(struct text line, const struct fields *fields,
                             struct event_limits limits, const struct outcome *outcome) {
    const struct text event = event_in(line);
    bool abstains;
    json_t *tree = load(event, &abstains);
    if (abstains)
        return NULL;
    const char *objection = NULL;
    if (outcome->verdict != verdict_on(event, tree, limits))
        objection = "the verdict";
    else if (outcome->verdict == LINE_EVENT)
        objection = objection_to_event(event, tree, fields, outcome);
    else if (!same_span(outcome->line, line))
        objection = "the extent of the line";
    json_decref(tree);
    return objection;
}
