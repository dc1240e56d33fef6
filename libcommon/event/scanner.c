#include "libcommon/event/scanner.h"

#include <inttypes.h>
#include <stdlib.h>

#include "libcommon/base/alloc.h"
#include "libcommon/base/utf8.h"
#include "libcommon/event/parser.h"
#include "libcommon/event/paths.h"
#include "libcommon/event/shapes.h"
#include "libcommon/event/survey.h"
#include "libcommon/event/wager.h"
#include "libcommon/json/walk.h"

enum { USUAL_CHUNK = 16 << 10 }; /* With its maps, it stays in the first-level cache. */

_Static_assert((int)SCANNER_PADDING >= (int)SURVEY_OVERRUN, "a survey reads whole strides");

struct scanner {
    const char *at, *end;
    const char *chunk, *chunk_end;                 /* The lines in hand, */
    enum { BY_PARSER, BY_SHAPES, BY_SURVEY } path; /* and how they are being read. */
    struct findings findings; /* What of a survey's is still to be handed out. */
    struct survey *survey;    /* NULL without vector instructions, */
    struct shapes *shapes;    /* and so is this. */
    struct wager wager;
    struct parser parser;
    size_t max_bytes;
};

struct scanner *scanner_new(const struct fields *fields, struct event_limits limits) {
    struct scanner *scanner = xcalloc(1, sizeof *scanner);
    scanner->parser = (struct parser){.max_depth = (uint32_t)limits.max_depth, .fields = fields};
    scanner->max_bytes = (size_t)limits.max_bytes;
    scanner->survey = survey_new(fields, scanner->parser.max_depth);
    scanner->shapes = shapes_new(fields);
    return scanner;
}

void scanner_free(struct scanner *scanner) {
    if (!scanner)
        return;
    buffer_free(&scanner->parser.spare);
    survey_free(scanner->survey);
    shapes_free(scanner->shapes);
    free(scanner);
}

void scanner_drop_shapes(struct scanner *scanner) {
    shapes_free(scanner->shapes);
    scanner->shapes = NULL;
}

void scanner_drop_survey(struct scanner *scanner) {
    survey_free(scanner->survey);
    scanner->survey = NULL;
}

void scanner_start(struct scanner *scanner, struct text lines) {
    scanner->at = scanner->chunk_end = lines.data;
    scanner->end = text_end(lines);
}

struct text scanner_pad(struct buffer *padded, struct text lines) {
    buffer_reset(padded);
    buffer_append_text(padded, lines);
    buffer_append(padded, "\n", lines.length == 0 || text_end(lines)[-1] != '\n');
    memset(buffer_reserve(padded, SCANNER_PADDING), 0, SCANNER_PADDING);
    return buffer_text(padded);
}

static struct text without_bom_or_cr(struct text line) {
    if (text_starts_with(line, UTF8_BOM))
        line = text_from(line, UTF8_BOM.length);
    line.length -= line.length > 0 && text_end(line)[-1] == '\r';
    return line;
}

static bool is_blank(struct text line) {
    for (size_t i = 0; i < line.length; i++)
        if (!is_space(line.data[i]))
            return false;
    return true;
}

static void clear_values(const struct scanner *scanner, struct value *values) {
    const uint32_t count = scanner->parser.fields->count;
    for (uint32_t field = WHOLE_EVENT + 1; field < count; field++)
        values[field] = MISSING_VALUE;
}

static struct text cut_chunk(struct scanner *scanner) {
    const size_t left = (size_t)(scanner->end - scanner->at);
    const char *newline = memrchr(scanner->at, '\n', left < USUAL_CHUNK ? left : USUAL_CHUNK);
    scanner->chunk = scanner->at;
    scanner->chunk_end = (newline ? newline : (const char *)rawmemchr(scanner->at, '\n')) + 1;
    return text_between(scanner->chunk, scanner->chunk_end);
}

static bool try_shapes(struct scanner *scanner, struct text chunk) {
    const bool is_taken = chunk.length <= SHAPES_LONGEST && shapes_start(scanner->shapes, chunk);
    wager_try(&scanner->wager, chunk.length, is_taken);
    return is_taken;
}

static bool try_survey(struct scanner *scanner, struct text chunk) {
    wager_sit_out(&scanner->wager, chunk.length);
    if (!scanner->survey || chunk.length > SURVEY_LONGEST)
        return false;
    scanner->findings = survey_chunk(scanner->survey, chunk);
    return true;
}

static void start_chunk(struct scanner *scanner) {
    const struct text chunk = cut_chunk(scanner);
    if (scanner->shapes && (wager_is_on(&scanner->wager) || !scanner->survey) &&
        try_shapes(scanner, chunk))
        scanner->path = BY_SHAPES;
    else
        scanner->path = try_survey(scanner, chunk) ? BY_SURVEY : BY_PARSER;
}

static struct text take_line(struct scanner *scanner, const char *newline) {
    const struct text line = text_between(scanner->at, newline);
    scanner->at = newline + 1;
    return line;
}

/* Keys come before what is nested in them, so a hit's parent is in `values` if it is wanted. */
static void take_hits(struct scanner *scanner, uint32_t newline, struct value *values) {
    const struct field *list = scanner->parser.fields->list;
    const char *chunk = scanner->chunk;
    const struct survey_hit *hit = scanner->findings.hits;
    for (; hit->start < newline; hit++) {
        for (size_t field = hit->first_namesake; field; field = list[field].namesake) {
            if (values[list[field].parent].json != chunk + hit->within)
                continue;
            if (__builtin_expect(values[field].kind != VALUE_MISSING, 0))
                fields_forget_below(scanner->parser.fields, (uint32_t)field, values);
            values[field] = value_of_json(text_between(chunk + hit->start, chunk + hit->end));
        }
    }
    scanner->findings.hits = hit;
}

static enum line_verdict parse_line(struct scanner *scanner, struct text *line,
                                    struct value *values) {
    const struct text event = without_bom_or_cr(*line);
    if (event.length > scanner->max_bytes)
        return LINE_BAD;
    scanner->parser.values = values;
    if (parser_read(&scanner->parser, event).kind != VALUE_OBJECT)
        return is_blank(event) ? LINE_BLANK : LINE_BAD;
    *line = event;
    return LINE_EVENT;
}

static enum line_verdict next_parsed(struct scanner *scanner, struct text *line,
                                     struct value *values) {
    *line = take_line(scanner, rawmemchr(scanner->at, '\n'));
    return parse_line(scanner, line, values);
}

/* For a line that a fast path has found sound. */
static enum line_verdict accept_line(const struct scanner *scanner, struct text *line) {
    const size_t length = line->length - (text_end(*line)[-1] == '\r');
    if (length > scanner->max_bytes)
        return LINE_BAD;
    line->length = length;
    return LINE_EVENT;
}

static enum line_verdict next_surveyed(struct scanner *scanner, struct text *line,
                                       struct value *values) {
    const struct survey_line found = *scanner->findings.lines++;
    *line = take_line(scanner, scanner->chunk + found.newline);
    if (found.object_length == 0)
        return parse_line(scanner, line, values);
    const struct text object = {scanner->chunk + found.object_start, found.object_length};
    values[WHOLE_EVENT] = value_of_span(VALUE_OBJECT, object);
    take_hits(scanner, found.newline, values);
    return accept_line(scanner, line);
}

static enum line_verdict next_by_shape(struct scanner *scanner, struct text *line,
                                       struct value *values) {
    const char *start = scanner->at;
    const struct shape_match match = shapes_next(scanner->shapes, values);
    *line = take_line(scanner, match.newline);
    if (match.is_known)
        return accept_line(scanner, line);
    clear_values(scanner, values);
    const enum line_verdict verdict = parse_line(scanner, line, values);
    if (verdict == LINE_EVENT && line->data == start) /* A BOM would have to come off again. */
        shapes_learn(scanner->shapes, values);
    wager_miss(&scanner->wager, (size_t)(scanner->at - start));
    if (!wager_is_on(&scanner->wager) && scanner->survey)
        scanner->chunk_end = scanner->at;
    return verdict;
}

enum line_verdict scanner_next(struct scanner *scanner, struct text *line, struct value *values) {
    if (scanner->at == scanner->end)
        return NO_MORE_LINES;
    if (scanner->at >= scanner->chunk_end)
        start_chunk(scanner);
    if (scanner->path == BY_SHAPES)
        return next_by_shape(scanner, line, values);
    clear_values(scanner, values);
    return scanner->path == BY_SURVEY ? next_surveyed(scanner, line, values)
                                      : next_parsed(scanner, line, values);
}

/* Files that are not newline JSON at all deserve better than a column number. */
static const char *other_format(struct text line, const char *fault_at) {
    if (text_starts_with(line, TEXT("\x1F\x8B")))
        return "this looks like gzip; unpack it with zcat";
    if (text_starts_with(line, TEXT("\x28\xB5\x2F\xFD")))
        return "this looks like zstd; unpack it with zstdcat";
    if (text_starts_with(line, TEXT("\xFF\xFE")) || text_starts_with(line, TEXT("\xFE\xFF")) ||
        text_starts_with(line, TEXT("{\0\"\0")) || text_starts_with(line, TEXT("\0{\0\"")))
        return "this looks like UTF-16; convert it with iconv -f UTF-16 -t UTF-8";
    if (text_equals(line, TEXT("{")) || text_equals(line, TEXT("[")))
        return "this looks like indented JSON; put each object on one line, as jq -c does";
    if (fault_at && fault_at > line.data && fault_at[-1] == '\r')
        return "lines end in CR alone; convert them with tr '\\r' '\\n'";
    return NULL;
}

/* The fault, unless it is something that lenient writers put in and JSON does not have. */
static const char *cause_of(struct text line, const char *fault_at, const char *fault) {
    const struct text rest = text_between(fault_at, text_end(line));
    if (text_starts_with(rest, TEXT("NaN")) || text_starts_with(rest, TEXT("Infinity")) ||
        text_starts_with(rest, TEXT("-Infinity")))
        return "NaN or Infinity";
    if (text_starts_with(rest, TEXT("#")) || text_starts_with(rest, TEXT("//")) ||
        text_starts_with(rest, TEXT("/*")))
        return "a comment";
    while (fault_at > line.data && is_space(fault_at[-1]))
        fault_at--;
    const bool closes = rest.data[0] == '}' || rest.data[0] == ']';
    return closes && fault_at > line.data && fault_at[-1] == ',' ? "a bracket after a comma"
                                                                 : fault;
}

void scanner_explain_too_long(struct event_limits limits, struct error *cause) {
    error_set(cause, "longer than %" PRId64 " bytes, the limit set by --max-event",
              limits.max_bytes);
}

void scanner_explain(struct text line, struct event_limits limits, struct error *cause) {
    line = without_bom_or_cr(line);
    if (line.length > (size_t)limits.max_bytes) {
        scanner_explain_too_long(limits, cause);
        return;
    }
    struct parser parser = {.max_depth = (uint32_t)limits.max_depth};
    const struct value value = parser_read(&parser, line);
    const char *format = other_format(line, parser.fault_at);
    if (format)
        error_set(cause, "not newline JSON: %s", format);
    else if (parser.too_deep)
        error_set(cause, "nested deeper than %" PRId64 ", the limit set by --max-depth",
                  limits.max_depth);
    else if (!parser.fault_at)
        error_set(cause, "%s, where an event must be an object", value_describe(value));
    else if (parser.fault_at == text_end(line))
        error_set(cause, "not JSON: the line ends too soon (%s)", parser.fault);
    else
        error_set(cause, "not JSON: %s at byte %td", cause_of(line, parser.fault_at, parser.fault),
                  parser.fault_at - line.data + 1);
}
