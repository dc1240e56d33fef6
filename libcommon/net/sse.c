#include "libcommon/net/sse.h"

#include <stdlib.h>

#include "libcommon/base/alloc.h"
#include "libcommon/base/utf8.h"
#include "libcommon/cli/units.h"
#include "libcommon/event/parser.h"
#include "libcommon/json/string.h"
#include "libcommon/json/walk.h"
#include "libcommon/time/clock.h"

enum { LONGEST_FIELD_NAME = 16, LONGEST_ID = 1024, LONGEST_RETRY_MS = 3600000 };

void sse_write(struct buffer *out, struct text data) {
    char *start =
        mempcpy(buffer_reserve(out, sizeof "data: \n\n" + data.length), "data: ", strlen("data: "));
    char *end = mempcpy(start, data.data, data.length);
    for (char *cr = start; (cr = memchr(cr, '\r', (size_t)(end - cr)));)
        *cr = ' ';
    out->length = (size_t)((char *)mempcpy(end, "\n\n", 2) - out->data);
}

void sse_write_comment(struct buffer *out, const char *comment) {
    buffer_printf(out, ": %s\n\n", comment);
}

void sse_write_error(struct buffer *out, const char *message) {
    buffer_printf(out, "event: error\n");
    for (const char *end; (end = strchr(message, '\n')); message = end + 1) {
        sse_write(out, text_between(message, end));
        out->length--; /* The event goes on. */
    }
    sse_write(out, text_of(message));
}

static bool end_event(struct sse_reader *reader, struct sse_message *message) {
    const bool any = reader->has_data || reader->too_long;
    *message = (struct sse_message){reader->too_long   ? SSE_TOO_LONG
                                    : reader->is_error ? SSE_ERROR
                                                       : SSE_DATA,
                                    buffer_text(&reader->data)};
    reader->has_data = reader->is_error = reader->too_long = false;
    reader->last_id.length = 0;
    buffer_append_text(&reader->last_id, buffer_text(&reader->id));
    return any;
}

static void take_retry(struct sse_reader *reader, struct text digits) {
    int64_t ms = 0;
    for (const char *at = digits.data; at < text_end(digits); at++) {
        if (*at < '0' || *at > '9')
            return;
        ms = time_min(10 * ms + (*at - '0'), LONGEST_RETRY_MS);
    }
    reader->retry_ms = ms;
}

static void take_field(struct sse_reader *reader, struct text name, struct text value) {
    if (text_equals(name, TEXT("data"))) {
        if (!reader->has_data)
            buffer_reset(&reader->data);
        reader->too_long |= reader->data.length + reader->has_data + value.length > reader->longest;
        if (!reader->too_long) {
            buffer_append(&reader->data, "\n", reader->has_data);
            buffer_append_text(&reader->data, value);
        }
        reader->has_data = true;
    } else if (text_equals(name, TEXT("event"))) {
        reader->is_error = text_equals(value, TEXT("error"));
    } else if (text_equals(name, TEXT("id")) && value.length <= LONGEST_ID &&
               !memchr(value.data, '\0', value.length)) {
        reader->id.length = 0;
        buffer_append_text(&reader->id, value);
    } else if (text_equals(name, TEXT("retry")) && value.length > 0) {
        take_retry(reader, value);
    }
}

static bool take_line(struct sse_reader *reader, struct text line, struct sse_message *message) {
    if (!reader->started && text_starts_with(line, UTF8_BOM))
        line = text_from(line, UTF8_BOM.length);
    reader->started = true;
    if (line.length == 0)
        return end_event(reader, message);
    const char *colon = memchr(line.data, ':', line.length);
    struct text value = colon ? text_between(colon + 1, text_end(line)) : TEXT("");
    value = text_from(value, text_starts_with(value, TEXT(" ")));
    if (colon != line.data)
        take_field(reader, colon ? text_between(line.data, colon) : line, value);
    *message = (struct sse_message){SSE_COMMENT, value};
    return colon == line.data;
}

/* Of a line that is too long, enough is kept to see that it is. An event that is too long needs
 * no more of its data, but its id still counts. */
static void hold(struct sse_reader *reader, struct text part) {
    const size_t most =
        reader->too_long || reader->longest < LONGEST_ID ? LONGEST_ID : reader->longest;
    const size_t room = most + LONGEST_FIELD_NAME - reader->line.length;
    buffer_append(&reader->line, part.data, part.length < room ? part.length : room);
}

static size_t line_length(struct text bytes) {
    size_t length = 0;
    /* In strides, since one of CR and LF may be far ahead. */
    for (size_t stride = 1024; length < bytes.length; length += stride) {
        stride = stride < bytes.length - length ? stride : bytes.length - length;
        const char *start = bytes.data + length, *lf = memchr(start, '\n', stride);
        const char *cr = memchr(start, '\r', lf ? (size_t)(lf - start) : stride);
        if (cr || lf)
            return (size_t)((cr ? cr : lf) - bytes.data);
    }
    return length;
}

bool sse_read(struct sse_reader *reader, struct text *bytes, struct sse_message *message) {
    while (bytes->length > 0) {
        *bytes = text_from(*bytes, reader->after_cr && bytes->data[0] == '\n');
        struct text line = {bytes->data, line_length(*bytes)};
        const bool ended = line.length < bytes->length;
        reader->after_cr = ended && *text_end(line) == '\r';
        *bytes = text_from(*bytes, line.length + ended);
        if (!ended || reader->line.length > 0) {
            hold(reader, line);
            line = buffer_text(&reader->line);
        }
        if (!ended)
            return false;
        reader->line.length = 0;
        if (take_line(reader, line, message))
            return true;
    }
    return false;
}

void sse_reader_shed(struct sse_reader *reader) {
    const bool is_in_line = reader->line.length > 0;
    reader->too_long |= is_in_line || reader->has_data;
    buffer_free(&reader->line);
    buffer_free(&reader->data);
    if (is_in_line) /* So that its end is not taken for a blank line. */
        buffer_append_byte(&reader->line, '-');
}

bool sse_read_drop_notice(struct text event, int64_t *count) {
    if (!text_starts_with(event, TEXT("{\"mantis.meta\":\"droppedMessageCount\"")))
        return false;
    const struct value value =
        json_get(parser_read(&(struct parser){.max_depth = 4}, event), "value");
    return value_is_string(value) && units_read_count(string_body(value), count);
}

void sse_reader_restart(struct sse_reader *reader) {
    buffer_free(&reader->line);
    buffer_free(&reader->data);
    reader->id.length = 0;
    buffer_append_text(&reader->id, buffer_text(&reader->last_id));
    *reader = (struct sse_reader){reader->longest, .id = reader->id, .last_id = reader->last_id,
                                  .retry_ms = reader->retry_ms};
}

void sse_reader_free(struct sse_reader *reader) {
    sse_reader_restart(reader);
    buffer_free(&reader->id);
    buffer_free(&reader->last_id);
}
