/* JSON as people have it: any sequence of objects, indented or not, or arrays of them.
 *
 * A record ends where its brackets balance. If they show that it is broken, it ends instead at the
 * next line that is indented no deeper than its first, so that it does not take its neighbours. */
#include <inttypes.h>

#include "libcommon/base/utf8.h"
#include "libcommon/event/parser.h"
#include "libcommon/format/grammar.h"
#include "libcommon/json/walk.h"

enum {
    STREAK_TO_HURRY = 8,
    HURRY_EVERY = 16 << 10, /* The scanner looks so far ahead, even if it is stopped at once. */
    FURTHEST_LOOK = 1024,
};

/* How far a record has been followed. */
struct outline {
    size_t scanned;
    uint64_t depth;
    uint64_t in_objects; /* A bit for each open bracket, the innermost lowest: is it a brace? */
    size_t margin;       /* The spaces that have followed a newline, while `in_margin`. */
    char previous;       /* The last byte outside a string that was not a space. */
    bool in_string, escaped, in_margin, spans_lines;
};

/* These numbers are in saved places. */
enum phase { BETWEEN, IN_LONG_RECORD, IN_BROKEN_LINE, AFTER_BROKEN_LINE, IN_RECORD };

struct sequence {
    enum phase phase;
    bool started, in_array, past_indent;
    bool by_lines; /* The last record had a line to itself, as in newline JSON. */
    size_t indent; /* Of the line that the record starts on. */
    struct outline outline;
    uint32_t streak;         /* Records in a row that have had a line to themselves. */
    uint64_t followed_until; /* A broken record was followed this far, which is done only once. */
    uint64_t hurry_from;     /* The offset at which it may next be hurried. */
    const char *lines_end;   /* After the last newline that is held; NULL until it is needed. */
};

enum extent { UNFINISHED, FINISHED, BROKEN };

static bool is_indentation(char c) {
    return c == ' ' || c == '\t';
}

static bool opens(char c) {
    return c == '{' || c == '[';
}

static bool closes(char c) {
    return c == '}' || c == ']';
}

static bool may_open_here(const struct outline *outline) {
    return outline->previous == ':' || outline->previous == '[' ||
           (outline->previous == ',' && !(outline->in_objects & 1));
}

/* Takes the first byte of a later line, and says if that line cannot be part of the record. */
static bool starts_neighbour(const struct decoder *decoder, char c) {
    const struct sequence *self = decoder->state;
    if (self->outline.margin > self->indent)
        return false;
    if (decoder->offset < self->followed_until)
        return !closes(c) || self->outline.depth > 1;
    return opens(c) && !may_open_here(&self->outline);
}

static enum extent follow_string(struct outline *outline, char c) {
    outline->in_string = outline->escaped || c != '"';
    outline->escaped = !outline->escaped && c == '\\';
    return c == '\n' ? BROKEN : UNFINISHED;
}

static enum extent follow_structure(const struct decoder *decoder, struct outline *outline,
                                    char c) {
    if (outline->in_margin) {
        outline->in_margin = is_indentation(c);
        outline->margin += outline->in_margin;
        if (!outline->in_margin && starts_neighbour(decoder, c))
            return BROKEN;
    }
    if (c == '"') {
        outline->in_string = true;
    } else if (opens(c)) {
        outline->in_objects = outline->in_objects << 1 | (c == '{');
        outline->depth++;
    } else if (closes(c) && outline->depth > 0) {
        outline->in_objects >>= 1;
        if (--outline->depth == 0)
            return FINISHED;
    } else if (c == '\n') {
        outline->in_margin = outline->spans_lines = true;
        outline->margin = 0;
    }
    if (!is_space(c))
        outline->previous = c;
    return UNFINISHED;
}

static bool ends_scalar(const struct outline *outline, char c) {
    return outline->depth == 0 && (c == ',' || c == ']' || c == '\n');
}

/* Goes through no more than the first `length` bytes of what is left. */
static enum extent follow_record(struct decoder *decoder, size_t length) {
    struct outline *outline = &((struct sequence *)decoder->state)->outline;
    const char *at = decoder->rest.data + outline->scanned, *end = decoder->rest.data + length;
    enum extent extent = UNFINISHED;
    while (extent == UNFINISHED && at < end) {
        if (!outline->in_string)
            extent =
                ends_scalar(outline, *at) ? FINISHED : follow_structure(decoder, outline, *at++);
        else if (outline->escaped || (at = json_skip_plain(at, end)) < end)
            extent = follow_string(outline, *at++);
    }
    outline->scanned = (size_t)(at - decoder->rest.data);
    return extent;
}

static void accept_object(struct decoder *decoder, struct value object, bool spans_lines) {
    const struct text record = value_span(object);
    struct buffer *events = &decoder->decoding->events;
    const size_t start = events->length;
    if (spans_lines || memchr(record.data, '\r', record.length))
        value_write(events, object);
    else
        buffer_append_text(events, record);
    decoder_accept(decoder, start, record);
}

static void finish_record(struct decoder *decoder, struct text record) {
    struct sequence *self = decoder->state;
    struct decoding *decoding = decoder->decoding;
    struct parser parser = {.max_depth = (uint32_t)decoding->limits.max_depth};
    const struct value value =
        decoder_is_too_long(decoder, record.length) ? MISSING_VALUE : parser_read(&parser, record);
    if (value.kind == VALUE_OBJECT)
        accept_object(decoder, value, self->outline.spans_lines);
    else
        decoder_reject_json(decoder, record);
    const bool alone = !self->outline.spans_lines && !self->in_array;
    self->streak = alone && value.kind == VALUE_OBJECT ? self->streak + 1 : 0;
    self->by_lines = alone;
    if (self->outline.spans_lines)
        decoder_pass(decoder, record.length);
    else
        decoder_pass_lines(decoder, record.length, 0);
    self->phase = BETWEEN;
}

static void break_record(struct decoder *decoder, struct text seen) {
    struct sequence *self = decoder->state;
    const char *newline = memchr(seen.data, '\n', seen.length);
    const struct text first_line = text_trim(newline ? text_between(seen.data, newline) : seen);
    const bool blames_line =
        first_line.length > 1 && (self->by_lines || !decoder_is_too_long(decoder, seen.length));
    struct error cause;
    scanner_explain(blames_line ? first_line : seen, decoder->decoding->limits, &cause);
    decoder_start_rejection(decoder, cause.message);
    if (decoder->offset + seen.length > self->followed_until)
        self->followed_until = decoder->offset + seen.length - 1;
    self->streak = 0;
    self->phase = IN_BROKEN_LINE;
}

/* The functions for the phases return false when they need more bytes. */

static bool take_record(struct decoder *decoder, bool last) {
    struct sequence *self = decoder->state;
    const size_t held = decoder->rest.length, most = (size_t)decoder->decoding->limits.max_bytes;
    const enum extent extent = follow_record(decoder, held <= most ? held : most + 1);
    const struct text seen = {decoder->rest.data, self->outline.scanned};
    const bool too_long = decoder_is_too_long(decoder, seen.length);
    if (extent == FINISHED) {
        finish_record(decoder, seen);
    } else if (extent == BROKEN || (too_long && self->outline.spans_lines)) {
        break_record(decoder, seen);
    } else if (too_long) {
        decoder_start_rejecting_long(decoder);
        self->phase = IN_LONG_RECORD;
    } else if (last) {
        self->in_array = false; /* One complaint of a cut will do. */
        break_record(decoder, seen);
    }
    return self->phase != IN_RECORD;
}

/* If it goes on past its first line, the indentation tells how far. */
static bool take_long_record(struct decoder *decoder, bool last) {
    struct sequence *self = decoder->state;
    const struct text rest = decoder->rest;
    enum extent extent = UNFINISHED;
    bool ends_line = false;
    while (extent == UNFINISHED && !ends_line && self->outline.scanned < rest.length) {
        const struct text fresh = text_from(rest, self->outline.scanned);
        const size_t step = fresh.length < FURTHEST_LOOK ? fresh.length : FURTHEST_LOOK;
        const char *newline = memchr(fresh.data, '\n', step);
        ends_line = newline != NULL;
        extent =
            follow_record(decoder, (size_t)((newline ? newline : fresh.data + step) - rest.data));
    }
    decoder_keep(decoder, (struct text){rest.data, self->outline.scanned}, extent == FINISHED);
    decoder_pass_lines(decoder, self->outline.scanned, 0);
    self->outline.scanned = 0;
    if (extent == FINISHED)
        self->phase = BETWEEN;
    else if (ends_line || last)
        self->phase = AFTER_BROKEN_LINE;
    return self->phase != IN_LONG_RECORD;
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
    while (next < rest.length && next <= self->indent + FURTHEST_LOOK &&
           is_indentation(rest.data[next]))
        next++;
    if (next == rest.length && !last)
        return false;
    const bool has_line = next < rest.length;
    const bool goes_on =
        has_line && next - 1 > self->indent && !(self->by_lines && rest.data[next] == '{');
    const bool is_closed = has_line && next - 1 == self->indent && rest.data[next] == '}';
    const size_t length = is_closed ? next + 1 : goes_on;
    decoder_keep(decoder, (struct text){rest.data, length}, !goes_on);
    decoder_pass(decoder, length);
    self->phase = goes_on ? IN_BROKEN_LINE : BETWEEN;
    return true;
}

/* While the input is newline JSON in all but name, the scanner is several times faster. */
static void hurry(struct decoder *decoder) {
    struct sequence *self = decoder->state;
    struct scanner *scanner = decoder->decoding->scanner;
    if (!self->lines_end) {
        const char *last_newline = memrchr(decoder->rest.data, '\n', decoder->rest.length);
        self->lines_end = last_newline ? last_newline + 1 : decoder->rest.data;
    }
    self->streak = 0;
    scanner_start(scanner, text_between(decoder->rest.data, self->lines_end));
    const uint64_t start = decoder->offset;
    struct text line;
    struct value event;
    enum line_verdict verdict;
    while ((verdict = scanner_next(scanner, &line, &event)) == LINE_EVENT) {
        accept_object(decoder, event, false);
        const char *newline = text_end(line) + (*text_end(line) == '\r');
        decoder_pass_lines(decoder, (size_t)(newline + 1 - decoder->rest.data), 1);
    }
    self->hurry_from = verdict == NO_MORE_LINES ? 0 : start + HURRY_EVERY;
}

static void pass_space(struct decoder *decoder) {
    struct sequence *self = decoder->state;
    const bool newline = *decoder->rest.data == '\n';
    self->past_indent &= !newline;
    self->indent = newline ? 0 : self->indent + !self->past_indent;
    decoder_pass_lines(decoder, 1, newline);
    if (newline && self->streak >= STREAK_TO_HURRY && !self->in_array &&
        decoder->offset >= self->hurry_from)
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
    if (decoder_first_line(decoder, &line)) {
        decoder_reject_json(decoder, line);
        decoder_pass(decoder, line.length);
    } else if (decoder->offset > offset && !decoder->in_long_line) { /* With its newline. */
        struct sequence *self = decoder->state;
        self->indent = 0;
        self->past_indent = false;
    }
    return decoder->offset > offset;
}

/* Given what precedes the first comma, bracket or newline in an array. */
static bool is_element(struct text start) {
    start = text_trim(start);
    return start.length == 0 || *start.data == '"' || *start.data == '[' ||
           parser_skip_atom(start.data, text_end(start)) == text_end(start);
}

/* It may be a log line's, as in [INFO]. Only a file's first array may start with a non-object. */
static bool take_open_bracket(struct decoder *decoder, bool last) {
    struct sequence *self = decoder->state;
    const struct text rest = decoder->rest;
    const char *at = rest.data + 1,
               *end = rest.data + (rest.length < FURTHEST_LOOK ? rest.length : FURTHEST_LOOK);
    while (at < end && is_space(*at))
        at++;
    const char *first = at;
    while (at < end && *first != '{' && *at != ',' && *at != ']' && *at != '\n')
        at++;
    if (at == text_end(rest) && !last)
        return false;
    const bool is_first = !self->started && !decoder->is_message;
    if (*first != '{' && *first != ']' && !(is_first && is_element(text_between(first, at))))
        return take_stray_line(decoder);
    self->in_array = true;
    decoder_pass(decoder, 1);
    return true;
}

static bool take_token(struct decoder *decoder, bool last) {
    struct sequence *self = decoder->state;
    const char first = *decoder->rest.data;
    if (first == ',' || (first == ']' && self->in_array)) {
        self->in_array &= first == ',';
        decoder_pass_lines(decoder, 1, 0);
    } else if (first == '{' || self->in_array) {
        self->outline = (struct outline){0};
        self->phase = IN_RECORD;
    } else if (text_starts_with(decoder->rest, UTF8_BOM)) {
        decoder_pass_lines(decoder, UTF8_BOM.length, 0);
    } else {
        return first == '[' ? take_open_bracket(decoder, last) : take_stray_line(decoder);
    }
    return true;
}

static bool take_between(struct decoder *decoder, bool last) {
    struct sequence *self = decoder->state;
    if (decoder->rest.length == 0)
        return false;
    if (decoder->in_long_line)
        return take_stray_line(decoder);
    if (is_space(*decoder->rest.data)) {
        pass_space(decoder);
        return true;
    }
    self->past_indent = true;
    const bool moved = take_token(decoder, last);
    self->started |= moved;
    return moved;
}

/* The preamble is all that is known of what has been passed. An unfinished record is read again. */
static void write_preamble(struct decoder *decoder) {
    const struct sequence *self = decoder->state;
    const struct outline outline =
        self->phase == IN_LONG_RECORD ? self->outline : (struct outline){0};
    decoder->preamble.length = 0;
    buffer_printf(&decoder->preamble, "[%d,%d,%d,%d,%d,%zu,%" PRIu64 ",%" PRIu64 ",%d,%d]",
                  self->phase == IN_RECORD ? BETWEEN : (int)self->phase, self->started,
                  self->in_array, self->past_indent, self->by_lines, self->indent,
                  self->followed_until, outline.depth, outline.in_string, outline.escaped);
}

static void take_preamble(struct decoder *decoder) {
    enum { COUNT = 10 };
    uint64_t saved[COUNT] = {0};
    size_t index = 0;
    for (const char *at = decoder->rest.data; at < text_end(decoder->rest) && index < COUNT; at++) {
        if (is_digit(*at))
            saved[index] = saved[index] * 10 + (uint64_t)(*at - '0');
        index += *at == ',' || *at == ']';
    }
    if (index < COUNT || saved[0] >= IN_RECORD)
        decoder_refuse(decoder, PLACE_DOES_NOT_FIT);
    else
        *(struct sequence *)decoder->state = (struct sequence){
            (enum phase)saved[0],
            saved[1],
            saved[2],
            saved[3],
            saved[4],
            saved[5],
            .followed_until = saved[6],
            .outline = {.depth = saved[7], .in_string = saved[8], .escaped = saved[9]}};
    decoder_pass(decoder, decoder->rest.length);
}

static void take(struct decoder *decoder, bool last) {
    typedef bool step(struct decoder * decoder, bool last);
    static step *const steps[] = {[BETWEEN] = take_between,
                                  [IN_RECORD] = take_record,
                                  [IN_LONG_RECORD] = take_long_record,
                                  [IN_BROKEN_LINE] = take_broken_line,
                                  [AFTER_BROKEN_LINE] = take_after_broken_line};
    struct sequence *self = decoder->state;
    if (decoder->is_resuming)
        take_preamble(decoder);
    self->lines_end = NULL;
    while (!decoder->is_resuming && steps[self->phase](decoder, last)) {
    }
    if (last && self->in_array)
        decoder_reject(decoder, decoder->decoding->events.length, TEXT(""),
                       "the array is not closed; the input may have been cut short");
    self->in_array &= !last;
    if (!decoder->is_message)
        write_preamble(decoder);
}

const struct grammar json_grammar = {sizeof(struct sequence), .take = take};
