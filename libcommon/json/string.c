#include "libcommon/json/string.h"

#include <assert.h>

#include "libcommon/base/utf8.h"

enum { UNIT_LENGTH = sizeof "\\u0000" - 1 };

static const char escape_letters[] = "\"\\bfnrt/";
static const char escape_meanings[] = "\"\\\b\f\n\r\t/";

static int32_t hex_digit(char c) {
    if (is_digit(c))
        return c - '0';
    const int32_t lower = c | 0x20;
    return lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : -1;
}

/* The UTF-16 code unit of a \uXXXX, or -1. */
static int32_t read_unit(const char *at, const char *end) {
    if (end - at < UNIT_LENGTH || at[0] != '\\' || at[1] != 'u')
        return -1;
    const int32_t a = hex_digit(at[2]), b = hex_digit(at[3]);
    const int32_t c = hex_digit(at[4]), d = hex_digit(at[5]);
    return (a | b | c | d) < 0 ? -1 : a << 12 | b << 8 | c << 4 | d;
}

static size_t read_unicode_escape(const char *at, const char *end, uint32_t *code_point) {
    const int32_t high = read_unit(at, end);
    if (high < 0xD800 || high > 0xDFFF) {
        *code_point = (uint32_t)high;
        return high < 0 ? 0 : UNIT_LENGTH;
    }
    const int32_t low = read_unit(at + UNIT_LENGTH, end);
    if (high > 0xDBFF || low < 0xDC00 || low > 0xDFFF)
        return 0;
    *code_point = (uint32_t)(0x10000 + ((high - 0xD800) << 10) + (low - 0xDC00));
    return (size_t)2 * UNIT_LENGTH;
}

size_t string_read_escape(const char *at, const char *end, uint32_t *code_point) {
    if (end - at < 2)
        return 0;
    if (at[1] == 'u')
        return read_unicode_escape(at, end, code_point);
    const char *letter = memchr(escape_letters, at[1], sizeof escape_letters - 1);
    if (!letter)
        return 0;
    *code_point = (uint32_t)escape_meanings[letter - escape_letters];
    return 2;
}

static bool needs_escape(char c) {
    return (uint8_t)c < 0x20 || c == '"' || c == '\\';
}

static void write_escape(struct buffer *out, char c) {
    const char *meaning = memchr(escape_meanings, c, sizeof escape_meanings - 1);
    if (meaning)
        buffer_append(out, (char[]){'\\', escape_letters[meaning - escape_meanings]}, 2);
    else
        buffer_printf(out, "\\u%04x", (unsigned)c);
}

void string_write(struct buffer *out, struct text content) {
    const char *run = content.data, *end = text_end(content);
    buffer_append_byte(out, '"');
    for (const char *at = run; at < end; at++) {
        if (needs_escape(*at)) {
            buffer_append_text(out, text_between(run, at));
            write_escape(out, *at);
            run = at + 1;
        }
    }
    buffer_append_text(out, text_between(run, end));
    buffer_append_byte(out, '"');
}

struct value string_new(struct arena *arena, struct text content) {
    size_t escapes = 0;
    for (size_t i = 0; i < content.length; i++)
        escapes += needs_escape(content.data[i]);
    /* Room for the longest outcome, and for the NUL that formatting leaves: it cannot grow. */
    const size_t room = content.length + UNIT_LENGTH * escapes + sizeof "\"\"" + 1;
    struct buffer json = {.data = arena_alloc(arena, room), .capacity = room};
    string_write(&json, content);
    assert(json.capacity == room);
    return value_of_span(escapes ? VALUE_ESCAPED_STRING : VALUE_STRING, buffer_text(&json));
}

/* Reads one character of the body of a valid string. */
static uint32_t next_character(const char **at, const char *end) {
    if (**at != '\\')
        return utf8_next(at);
    uint32_t code_point = 0;
    const size_t length = string_read_escape(*at, end, &code_point);
    assert(length > 0);
    *at += length;
    return code_point;
}

void string_append_content(struct buffer *out, struct value string) {
    const char *at = string_body(string).data, *end = text_end(string_body(string));
    for (const char *escape; (escape = memchr(at, '\\', (size_t)(end - at))); at = escape) {
        buffer_append_text(out, text_between(at, escape));
        utf8_append(out, next_character(&escape, end));
    }
    buffer_append_text(out, text_between(at, end));
}

int string_compare(struct value a, struct value b) {
    if (!string_has_escapes(a) && !string_has_escapes(b))
        return text_compare(string_body(a), string_body(b));
    const char *x = string_body(a).data, *x_end = text_end(string_body(a));
    const char *y = string_body(b).data, *y_end = text_end(string_body(b));
    while (x < x_end && y < y_end) {
        const uint32_t from_a = next_character(&x, x_end), from_b = next_character(&y, y_end);
        if (from_a != from_b)
            return from_a < from_b ? -1 : 1;
    }
    return (x < x_end) - (y < y_end);
}
