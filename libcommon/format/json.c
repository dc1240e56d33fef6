/* JSON as people have it: any sequence of objects, indented or not, or arrays of them.
 *
 * A record ends where its brackets balance. If they show that it is broken, it ends instead at the
 * next line that is indented no deeper than its first, so that it does not take its neighbours. */
#include "libcommon/base/utf8.h"
#include "libcommon/event/parser.h"
#include "libcommon/format/grammar.h"
#include "libcommon/json/walk.h"

enum { STREAK_TO_HURRY = 8 };

/* How far a record has been followed. */
struct outline {
    size_t scanned;
    uint64_t depth;
    uint64_t in_objects; /* A bit for each open bracket, the innermost lowest: is it a brace? */
    char previous;       /* The last byte outside a string that was not a space. */
    bool in_string, escaped;
    bool spans_lines, may_hold_neighbours;
};

struct sequence {
    enum { BETWEEN, IN_RECORD, IN_LONG_RECORD, IN_BROKEN_LINE, AFTER_BROKEN_LINE } phase;
    bool started, in_array, past_indent;
    size_t indent; /* Of the line that the record starts on. */
    struct outline outline;
    uint32_t streak; /* Records in a row that have had a line to themselves. */
    uint64_t
        scanned_until; /* A broken record was followed this far, which must not happen twice. */
};

enum extent { UNFINISHED, FINISHED, BROKEN };

static bool starts_line_within(const char *record, const char *at, size_t indent) {
    for (size_t spaces = 0; at > record && spaces <= indent; spaces++)
        if (*--at == '\n' || !is_space(*at))
            return *at == '\n';
    return false;
}

static bool may_open_here(const struct outline *outline) {
    return outline->depth == 0 || outline->previous == ':' || outline->previous == '[' ||
           (outline->previous == ',' && !(outline->in_objects & 1));
}

static enum extent follow_bracket(struct decoder *decoder, const char *at) {
    struct sequence *self = decoder->state;
    struct outline *outline = &self->outline;
    if (*at == '}' || *at == ']') {
        outline->in_objects >>= 1;
        return --outline->depth == 0 ? FINISHED : UNFINISHED;
    }
    const bool starts_line = starts_line_within(decoder->rest.data, at, self->indent);
    outline->may_hold_neighbours |= starts_line;
    if (starts_line && (!may_open_here(outline) || decoder->offset < self->scanned_until))
        return BROKEN;
    outline->in_objects = outline->in_objects << 1 | (*at == '{');
    outline->depth++;
    return UNFINISHED;
}

static enum extent follow_byte(struct decoder *decoder, const char *at) {
    struct outline *outline = &((struct sequence *)decoder->state)->outline;
    if (outline->in_string) {
        outline->in_string = outline->escaped || *at != '"';
        outline->escaped = !outline->escaped && *at == '\\';
        return *at == '\n' ? BROKEN : UNFINISHED;
    }
    const bool is_bracket = (*at | 0x20) == '{' || ((*at | 0x20) == '}' && outline->depth > 0);
    const enum extent extent = is_bracket ? follow_bracket(decoder, at) : UNFINISHED;
    outline->in_string = *at == '"';
    outline->spans_lines |= *at == '\n';
    outline->previous = is_space(*at) ? outline->previous : *at;
    return extent;
}

static bool ends_scalar(const struct outline *outline, char c) {
    return outline->depth == 0 && !outline->in_string && (c == ',' || c == ']' || c == '\n');
}

static enum extent follow_record(struct decoder *decoder) {
    struct outline *outline = &((struct sequence *)decoder->state)->outline;
    const char *at = decoder->rest.data + outline->scanned, *end = text_end(decoder->rest);
    enum extent extent = UNFINISHED;
    while (extent == UNFINISHED && at < end) {
        if (outline->in_string && !outline->escaped && (at = json_skip_plain(at, end)) == end)
            break;
        extent = ends_scalar(outline, *at) ? FINISHED : follow_byte(decoder, at++);
    }
    outline->scanned = (size_t)(at - decoder->rest.data);
    return extent;
}

static void finish_record(struct decoder *decoder, struct text record) {
    struct sequence *self = decoder->state;
    struct decoding *decoding = decoder->decoding;
    struct parser parser = {.max_depth = (uint32_t)decoding->limits.max_depth};
    const struct value value =
        decoder_is_too_long(decoder, record.length) ? MISSING_VALUE : parser_read(&parser, record);
    const size_t start = decoding->events.length;
    if (value.kind != VALUE_OBJECT) {
        decoder_reject_json(decoder, record);
    } else if (self->outline.spans_lines) {
        value_write(&decoding->events, value);
        decoder_accept(decoder, start, record);
    } else {
        decoder_accept_line(decoder, record);
    }
    const bool alone = value.kind == VALUE_OBJECT && !self->outline.spans_lines && !self->in_array;
    self->streak = alone ? self->streak + 1 : 0;
    decoder_pass(decoder, record.length);
    self->phase = BETWEEN;
}

static void break_record(struct decoder *decoder, struct text seen) {
    struct sequence *self = decoder->state;
    const char *newline = memchr(seen.data, '\n', seen.length);
    const struct text first_line = text_trim(newline ? text_between(seen.data, newline) : seen);
    struct error cause;
    scanner_explain(first_line.length > 1 || !newline ? first_line : seen,
                    decoder->decoding->limits, &cause);
    decoder_start_rejection(decoder, cause.message);
    if (decoder->offset >= self->scanned_until)
        self->scanned_until = decoder->offset + seen.length - 1;
    self->streak = 0;
    self->phase = IN_BROKEN_LINE;
}

/* The functions for the phases return false when they need more bytes. */

static bool take_record(struct decoder *decoder, bool last) {
    struct sequence *self = decoder->state;
    const enum extent extent = follow_record(decoder);
    const struct text seen = {decoder->rest.data, self->outline.scanned};
    const bool too_long = decoder_is_too_long(decoder, seen.length);
    if (extent == FINISHED) {
        finish_record(decoder, seen);
    } else if (extent == BROKEN || last || (too_long && self->outline.may_hold_neighbours)) {
        self->in_array &= extent == BROKEN || !last; /* One complaint of a cut will do. */
        break_record(decoder, seen);
    } else if (too_long) {
        struct error cause;
        scanner_explain_too_long(decoder->decoding->limits, &cause);
        decoder_start_rejection(decoder, cause.message);
        self->phase = IN_LONG_RECORD;
    }
    return self->phase != IN_RECORD;
}

static bool take_long_record(struct decoder *decoder, bool last) {
    struct sequence *self = decoder->state;
    const enum extent extent = follow_record(decoder);
    const size_t length = self->outline.scanned - (extent == BROKEN);
    const bool over = extent != UNFINISHED || last;
    decoder_keep(decoder, (struct text){decoder->rest.data, length}, over);
    decoder_pass(decoder, length);
    self->outline.scanned = 0;
    self->phase = over ? BETWEEN : IN_LONG_RECORD;
    return over;
}

static bool take_broken_line(struct decoder *decoder, bool last) {
    const char *newline = memchr(decoder->rest.data, '\n', decoder->rest.length);
    const struct text part = newline ? text_between(decoder->rest.data, newline) : decoder->rest;
    decoder_keep(decoder, part, false);
    decoder_pass(decoder, part.length);
    if (newline || last)
        ((struct sequence *)decoder->state)->phase = AFTER_BROKEN_LINE;
    return newline || last;
}

/* What is left starts with the newline of the line before. */
static bool take_after_broken_line(struct decoder *decoder, bool last) {
    struct sequence *self = decoder->state;
    const struct text rest = decoder->rest;
    size_t next = rest.length > 0;
    while (next < rest.length && next <= self->indent + 1 &&
           (rest.data[next] == ' ' || rest.data[next] == '\t'))
        next++;
    if (next == rest.length && !last)
        return false;
    const bool belongs =
        next < rest.length &&
        (next - 1 > self->indent || (next - 1 == self->indent && rest.data[next] == '}'));
    decoder_keep(decoder, (struct text){"\n", belongs}, !belongs);
    decoder_pass(decoder, belongs);
    self->phase = belongs ? IN_BROKEN_LINE : BETWEEN;
    return true;
}

/* While the input is newline JSON in all but name, the scanner is several times faster. */
static void hurry(struct decoder *decoder) {
    struct scanner *scanner = decoder->decoding->scanner;
    const char *last_newline = memrchr(decoder->rest.data, '\n', decoder->rest.length);
    ((struct sequence *)decoder->state)->streak = 0;
    scanner_start(scanner,
                  last_newline ? text_between(decoder->rest.data, last_newline + 1) : TEXT(""));
    struct text line;
    for (struct value event; scanner_next(scanner, &line, &event) == LINE_EVENT;) {
        decoder_accept_line(decoder, value_span(event));
        const char *newline = text_end(line) + (*text_end(line) == '\r');
        decoder_pass_lines(decoder, (size_t)(newline + 1 - decoder->rest.data), 1);
    }
}

static void set_in_array(struct decoder *decoder, bool in_array) {
    ((struct sequence *)decoder->state)->in_array = in_array;
    decoder->preamble.length = 0;
    buffer_append(&decoder->preamble, "[", in_array);
    decoder_pass(decoder, 1);
}

/* A bracket further on, or in a message, may be a log line's, as in [INFO]. */
static bool take_open_bracket(struct decoder *decoder, bool last) {
    enum { FURTHEST = 1024 };
    struct sequence *self = decoder->state;
    const struct text rest = decoder->rest;
    const bool is_first = !self->started && !decoder->is_message;
    size_t next = 1;
    while (next < rest.length && next < FURTHEST && is_space(rest.data[next]))
        next++;
    if (next == rest.length && !is_first && !last)
        return false;
    if (is_first || rest.data[next] == '{' || rest.data[next] == ']')
        set_in_array(decoder, true);
    else
        break_record(decoder,
                     (struct text){rest.data, rest.length < FURTHEST ? rest.length : FURTHEST});
    return true;
}

static void pass_space(struct decoder *decoder) {
    struct sequence *self = decoder->state;
    const bool newline = *decoder->rest.data == '\n';
    self->past_indent &= !newline;
    self->indent = newline ? 0 : self->indent + !self->past_indent;
    decoder_pass_lines(decoder, 1, newline);
    if (newline && self->streak >= STREAK_TO_HURRY)
        hurry(decoder);
}

static bool take_stray_line(struct decoder *decoder) {
    struct text line;
    if (decoder->is_message && decoder->offset == 0) {
        decoder_reject_json(decoder, text_trim(decoder->rest));
        decoder_pass(decoder, decoder->rest.length);
        return true;
    }
    const uint64_t offset = decoder->offset;
    if (decoder_line(decoder, &line) && decoder->offset == offset) {
        decoder_reject_json(decoder, line);
        decoder_pass(decoder, line.length);
    }
    return decoder->offset > offset;
}

static bool take_between(struct decoder *decoder, bool last) {
    struct sequence *self = decoder->state;
    if (decoder->rest.length == 0)
        return false;
    const char first = *decoder->rest.data;
    bool moved = true;
    if (decoder->in_long_line)
        return take_stray_line(decoder);
    if (is_space(first)) {
        pass_space(decoder);
        return true;
    }
    if (first == ',' || text_starts_with(decoder->rest, UTF8_BOM)) {
        decoder_pass(decoder, first == ',' ? 1 : UTF8_BOM.length);
    } else if (first == ']' && self->in_array) {
        set_in_array(decoder, false);
    } else if (first == '[' && !self->in_array) {
        moved = take_open_bracket(decoder, last);
    } else if (first == '{' || self->in_array) {
        self->outline = (struct outline){0};
        self->phase = IN_RECORD;
    } else {
        moved = take_stray_line(decoder);
    }
    self->started = self->past_indent = true;
    return moved;
}

static void take(struct decoder *decoder, bool last) {
    static bool (*const phases[])(struct decoder * decoder,
                                  bool last) = {[BETWEEN] = take_between,
                                                [IN_RECORD] = take_record,
                                                [IN_LONG_RECORD] = take_long_record,
                                                [IN_BROKEN_LINE] = take_broken_line,
                                                [AFTER_BROKEN_LINE] = take_after_broken_line};
    const struct sequence *self = decoder->state;
    while (phases[self->phase](decoder, last)) {
    }
    if (last && self->in_array)
        decoder_reject(decoder, decoder->decoding->events.length, TEXT(""),
                       "the array is not closed; the input may have been cut short");
}

const struct grammar json_grammar = {sizeof(struct sequence), .take = take};
