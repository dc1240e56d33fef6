#include "libcommon/json/value.h"

#include <stdlib.h>

#include "libcommon/base/alloc.h"
#include "libcommon/json/number.h"
#include "libcommon/json/walk.h"

const uint8_t value_kind_by_first_byte[256] = {
    ['n'] = VALUE_NULL,    ['f'] = VALUE_FALSE,         ['t'] = VALUE_TRUE,
    ['['] = VALUE_ARRAY,   ['{'] = VALUE_OBJECT,        ['-'] = VALUE_NUMERAL,
    ['0'] = VALUE_NUMERAL, ['1'] = VALUE_NUMERAL,       ['2'] = VALUE_NUMERAL,
    ['3'] = VALUE_NUMERAL, ['4'] = VALUE_NUMERAL,       ['5'] = VALUE_NUMERAL,
    ['6'] = VALUE_NUMERAL, ['7'] = VALUE_NUMERAL,       ['8'] = VALUE_NUMERAL,
    ['9'] = VALUE_NUMERAL, ['"'] = VALUE_ESCAPED_STRING};

struct value value_copy(struct value value, struct arena *arena) {
    if (value_is_borrowed(value))
        value.json = arena_copy(arena, value_span(value)).data;
    return value;
}

struct value value_keep(struct value value) {
    if (value_is_borrowed(value))
        value.json = xmemdup(value.json, value.length);
    return value;
}

void value_release(struct value *kept) {
    if (value_is_borrowed(*kept))
        free((char *)kept->json);
    *kept = MISSING_VALUE;
}

static void write_without_spaces(struct buffer *out, struct text json) {
    const char *run = json.data, *end = text_end(json);
    for (const char *at = run; at < end;) {
        if (*at == '"') {
            at = json_skip_string(at, end);
        } else if (is_space(*at)) {
            buffer_append_text(out, text_between(run, at));
            run = ++at;
        } else {
            at++;
        }
    }
    buffer_append_text(out, text_between(run, end));
}

void value_write(struct buffer *out, struct value value) {
    if (value_is_container(value))
        write_without_spaces(out, value_span(value));
    else if (value_is_borrowed(value))
        buffer_append_text(out, value_span(value));
    else if (value_is_number(value))
        number_write(out, value);
    else if (value_is_null(value))
        buffer_append_text(out, TEXT("null"));
    else
        buffer_append_text(out, value.kind == VALUE_TRUE ? TEXT("true") : TEXT("false"));
}

void value_write_line(struct buffer *out, struct value event) {
    if (memchr(event.json, '\n', event.length))
        value_write(out, event);
    else
        buffer_append_text(out, value_span(event));
    buffer_append_byte(out, '\n');
}

const char *value_describe(struct value value) {
    if (value_is_null(value))
        return "null";
    if (value_is_number(value))
        return "a number";
    if (value_is_string(value))
        return "a string";
    if (value_is_container(value))
        return value.kind == VALUE_ARRAY ? "an array" : "an object";
    return "a boolean";
}
