#include "mql/lang/source.h"

#include <inttypes.h>
#include <stdio.h>

#include "libcommon/base/utf8.h"

enum { LONGEST_EXCERPT = 60, SHOWN_EACH_SIDE = 90 }; /* In bytes. */

static const char *character_start(const char *at) {
    while (utf8_is_continuation(*at))
        at--;
    return at;
}

struct text excerpt(struct text text) {
    if (text.length <= LONGEST_EXCERPT)
        return text;
    return text_between(text.data, character_start(text.data + LONGEST_EXCERPT));
}

static struct text line_around(struct text text, const char *at, size_t *number) {
    const char *start = text.data, *newline;
    for (*number = 1; (newline = memchr(start, '\n', (size_t)(at - start))); ++*number)
        start = newline + 1;
    return text_between(start, at + strcspn(at, "\r\n"));
}

static void draw_marker(struct buffer *out, struct text line, struct text marked) {
    const char *at = marked.data, *start = line.data, *end = text_end(line);
    if (at - start > SHOWN_EACH_SIDE)
        start = character_start(at - SHOWN_EACH_SIDE);
    if (end - at > SHOWN_EACH_SIDE)
        end = character_start(at + SHOWN_EACH_SIDE);
    buffer_append_text(out, TEXT("\n    "));
    for (const char *c = start; c < end; c++)
        buffer_append_byte(out, *c == '\t' ? ' ' : *c);
    buffer_printf(out, "\n    %*s^", (int)utf8_count(text_between(start, at)), "");
    const char *marked_end = text_end(marked) < end ? text_end(marked) : end;
    for (size_t i = utf8_count(text_between(at, marked_end)); i > 1; i--)
        buffer_append_byte(out, '~');
}

void refuse(struct place place, const char *format, ...) {
    const struct source *source = place.source;
    size_t number;
    const struct text line = line_around(source->text, place.text.data, &number);
    const size_t column = 1 + utf8_count(text_between(line.data, place.text.data));

    struct buffer message = {0};
    buffer_printf(&message, "%s:%zu:%zu: ", source->name, number, column);
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&message, format, arguments);
    va_end(arguments);
    draw_marker(&message, line, place.text);
    error_set(source->build->err, "%.*s", TEXT_FORMAT(buffer_text(&message)));
    buffer_free(&message);
    longjmp(source->build->refused, 1);
}

void build_refuse(struct build *build, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(build->err->message, sizeof build->err->message, format, arguments);
    va_end(arguments);
    longjmp(build->refused, 1);
}

const struct source *source_new(struct build *build, const char *name, struct text text) {
    if (text.length > (size_t)build->settings->max_query)
        build_refuse(build, "%s: longer than %" PRId64 " bytes, the limit set by --max-query", name,
                     build->settings->max_query);
    if (text_starts_with(text, UTF8_BOM))
        text = text_from(text, UTF8_BOM.length);
    const char *invalid = utf8_find_invalid(text);
    if (invalid || (invalid = memchr(text.data, '\0', text.length)))
        build_refuse(build, "%s: byte %td is not UTF-8 text", name, invalid - text.data + 1);
    struct source *source = arena_alloc(build->arena, sizeof *source);
    *source = (struct source){build, name, arena_copy(build->arena, text)};
    return source;
}
