#include "libcommon/event/parser.h"

#include "libcommon/base/utf8.h"
#include "libcommon/json/string.h"
#include "libcommon/json/walk.h"

/* Each function takes the first byte of what it reads, and returns the byte after it or NULL. */

static const char *fail(struct parser *parser, const char *at, const char *fault) {
    parser->fault = fault;
    parser->fault_at = at;
    return NULL;
}

static char peek(const char *at, const char *end) {
    return (char)(at < end ? *at : '\0');
}

static const char *skip_space(const char *at, const char *end) {
    while (at < end && (uint8_t)*at <= ' ' && is_space(*at))
        at++;
    return at;
}

static const char *skip_digits(const char *at, const char *end) {
    const char *first = at;
    while (at < end && is_digit(*at))
        at++;
    return at > first ? at : NULL;
}

static const char *skip_number(const char *at, const char *end) {
    at += peek(at, end) == '-';
    at = peek(at, end) == '0' ? at + 1 : skip_digits(at, end);
    if (at && peek(at, end) == '.')
        at = skip_digits(at + 1, end);
    if (at && (peek(at, end) | 0x20) == 'e') {
        const char sign = peek(++at, end);
        at = skip_digits(at + (sign == '+' || sign == '-'), end);
    }
    return at;
}

static const char *skip_word(const char *at, const char *end, struct text word) {
    return text_starts_with(text_between(at, end), word) ? at + word.length : NULL;
}

const char *parser_skip_atom(const char *at, const char *end) {
    switch (peek(at, end)) {
    case 't':
        return skip_word(at, end, TEXT("true"));
    case 'f':
        return skip_word(at, end, TEXT("false"));
    case 'n':
        return skip_word(at, end, TEXT("null"));
    default:
        return skip_number(at, end);
    }
}

static const char *read_string(struct parser *parser, const char *quote, enum value_kind *kind) {
    *kind = VALUE_STRING;
    size_t length = 1;
    for (const char *at = quote; (at = json_skip_plain(at + length, parser->end)) < parser->end;) {
        uint32_t code_point;
        if (*at == '"')
            return at + 1;
        if ((uint8_t)*at < ' ')
            return fail(parser, at, "a control character in a string");
        if (*at == '\\') {
            *kind = VALUE_ESCAPED_STRING;
            length = string_read_escape(at, parser->end, &code_point);
        } else {
            length = utf8_check(at, parser->end);
        }
        if (length == 0)
            return fail(parser, at,
                        *at == '\\' ? "a bad escape or lone surrogate" : "invalid UTF-8");
    }
    return fail(parser, quote, "an unclosed quote");
}

static const char *read_value(struct parser *parser, const char *at, uint32_t field);

static const char *read_member(struct parser *parser, const char *key, uint32_t parent) {
    if (peek(key, parser->end) != '"')
        return fail(parser, key, "expected a key in double quotes");
    enum value_kind kind;
    const char *at = read_string(parser, key, &kind);
    if (!at)
        return NULL;
    const uint32_t field = fields_find_key(
        parser->fields, parent, value_of_span(kind, text_between(key, at)), &parser->spare);
    at = skip_space(at, parser->end);
    if (peek(at, parser->end) != ':')
        return fail(parser, at, "expected a colon");
    if (field != NO_FIELD && parser->values[field].kind != VALUE_MISSING)
        fields_forget_below(parser->fields, field, parser->values);
    return read_value(parser, skip_space(at + 1, parser->end), field);
}

static const char *read_contents(struct parser *parser, const char *at, uint32_t field) {
    const bool object = *at == '{';
    const char closer = object ? '}' : ']', *end = parser->end;
    at = skip_space(at + 1, end);
    if (peek(at, end) == closer)
        return at + 1;
    while ((at = object ? read_member(parser, at, field) : read_value(parser, at, NO_FIELD))) {
        at = skip_space(at, end);
        if (peek(at, end) == closer)
            return at + 1;
        if (peek(at, end) != ',')
            return fail(parser, at, object ? "expected a comma or }" : "expected a comma or ]");
        at = skip_space(at + 1, end);
    }
    return NULL;
}

static const char *read_container(struct parser *parser, const char *at, uint32_t field) {
    if (parser->depth == parser->max_depth) {
        parser->too_deep = true;
        return fail(parser, at, "nested too deep");
    }
    parser->depth++;
    at = read_contents(parser, at, field);
    parser->depth--;
    return at;
}

static const char *read_value(struct parser *parser, const char *at, uint32_t field) {
    enum value_kind kind = value_kind_by_first_byte[(uint8_t)peek(at, parser->end)];
    const char *after;
    if (kind == VALUE_ESCAPED_STRING)
        after = read_string(parser, at, &kind);
    else if (kind == VALUE_ARRAY || kind == VALUE_OBJECT)
        after = read_container(parser, at, field);
    else if (!(after = parser_skip_atom(at, parser->end)))
        return fail(parser, at, kind == VALUE_NUMERAL ? "a malformed number" : "expected a value");
    if (after && field != NO_FIELD)
        parser->values[field] = value_of_span(kind, text_between(at, after));
    return after;
}

struct value parser_read(struct parser *parser, struct text text) {
    parser->end = text_end(text);
    parser->too_deep = false;
    const char *start = skip_space(text.data, parser->end);
    const char *after = read_value(parser, start, parser->fields ? WHOLE_EVENT : NO_FIELD);
    if (after && skip_space(after, parser->end) != parser->end)
        after = fail(parser, skip_space(after, parser->end), "more text after the value");
    return after ? value_of_json(text_between(start, after)) : MISSING_VALUE;
}
