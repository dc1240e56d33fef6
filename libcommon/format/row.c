#include "libcommon/format/row.h"

#include <csv.h>
#include <stdlib.h>

#include "libcommon/base/alloc.h"
#include "libcommon/format/format.h"

struct parse {
    struct row *row;
    bool ended;
};

static void add_cell(struct row *row, struct text cell) {
    if (row->count == row->capacity)
        row->cells = xgrow(row->cells, &row->capacity, row->count + 1, sizeof *row->cells);
    row->cells[row->count++] = cell;
}

/* Takes what follows an opening quote, and returns the closing one, or NULL. */
static const char *add_quoted_cell(struct row *row, const char *at, const char *end) {
    const char *quote = memchr(at, '"', (size_t)(end - at));
    if (quote && (quote + 1 == end || quote[1] != '"')) {
        add_cell(row, text_between(at, quote));
        return quote;
    }
    char *start = row->unquoted.data + row->unquoted.length, *to = start;
    for (; at < end && (*at != '"' || (at + 1 < end && at[1] == '"')); at += 1 + (*at == '"'))
        *to++ = *at;
    add_cell(row, text_between(start, to));
    row->unquoted.length += (size_t)(to - start);
    return at < end ? at : NULL;
}

static const char *add_bare_cell(struct row *row, const char *at, const char *end) {
    const char *stop = memchr(at, row->separator, (size_t)(end - at));
    add_cell(row, text_between(at, stop ? stop : end));
    return stop ? stop : end;
}

/* Returns the end of a cell that starts with a quote, or NULL. Most writers of TSV quote nothing,
 * so there a cell that goes on after its closing quote stands for itself. */
static const char *add_cell_at_quote(struct row *row, const char *at, const char *end) {
    const size_t used = row->unquoted.length;
    const char *closing = add_quoted_cell(row, at + 1, end);
    if (closing && (closing + 1 == end || closing[1] == row->separator))
        return closing + 1;
    if (!closing || row->separator != '\t')
        return NULL;
    row->count--;
    row->unquoted.length = used;
    return add_bare_cell(row, at, end);
}

/* A line that is quoted by the book is split several times faster here than by libcsv, which goes a
 * byte at a time. It has the rest: stray quotes, spaces round cells, and cells that span lines. */
static bool split_plainly(struct row *row, struct text line) {
    for (const char *at = line.data, *end = text_end(line);; at++) {
        at = at < end && *at == '"' ? add_cell_at_quote(row, at, end) : add_bare_cell(row, at, end);
        if (!at || at == end)
            return at == end;
    }
}

/* There is room for them all, so earlier cells do not move. */
static void on_cell(void *bytes, size_t length, void *context) {
    struct row *row = ((struct parse *)context)->row;
    const char *from = length > 0 ? bytes : "", *end = from + length;
    char *start = row->unquoted.data + row->unquoted.length, *to = start;
    for (; from < end; from++)
        if (*from != '\r' || from + 1 == end || from[1] != '\n')
            *to++ = *from;
    add_cell(row, text_between(start, to));
    row->unquoted.length += (size_t)(to - start);
}

static void on_end(int terminator UNUSED, void *context) {
    ((struct parse *)context)->ended = true;
}

static int is_nothing(unsigned char c UNUSED) {
    return false;
}

static int is_newline(unsigned char c) {
    return c == '\n';
}

static bool split_with_libcsv(struct row *row, struct text record, bool strictly) {
    struct csv_parser parser;
    csv_init(&parser, strictly ? CSV_STRICT : 0);
    csv_set_delim(&parser, (unsigned char)row->separator);
    csv_set_blk_size(&parser, record.length + 2);
    csv_set_term_func(&parser, is_newline);
    if (!row->trims)
        csv_set_space_func(&parser, is_nothing);
    row->count = row->unquoted.length = 0;
    struct parse parse = {row, false};
    const bool sound =
        csv_parse(&parser, record.data, record.length, on_cell, on_end, &parse) == record.length &&
        !parse.ended && csv_parse(&parser, "\n", 1, on_cell, on_end, &parse) == 1;
    if (csv_error(&parser) == CSV_ENOMEM)
        out_of_memory();
    csv_free(&parser);
    return sound && (parse.ended || text_trim(record).length == 0);
}

bool row_split(struct row *row, struct text record) {
    const bool spans_lines = memchr(record.data, '\n', record.length);
    row->count = 0;
    buffer_reset(&row->unquoted);
    buffer_reserve(&row->unquoted, record.length + 2 * sizeof(uint64_t));
    return (!spans_lines && !row->trims && split_plainly(row, record)) ||
           split_with_libcsv(row, record, spans_lines);
}

void row_free(struct row *row) {
    free(row->cells);
    buffer_free(&row->unquoted);
}

size_t row_width(const struct row *row) {
    size_t width = row->count;
    while (width > 0 && text_trim(row->cells[width - 1]).length == 0)
        width--;
    return width;
}

char row_guess_separator(struct text line, char preferred) {
    size_t counts[UINT8_MAX + 1] = {0};
    bool quoted = false;
    for (size_t i = 0; i < line.length; i++) {
        quoted ^= line.data[i] == '"';
        counts[(uint8_t)line.data[i]] += !quoted;
    }
    if (preferred == '\t' && counts['\t'] > 0)
        return preferred;
    char best = preferred;
    for (const char *other = ",;\t|"; *other; other++)
        best = counts[(uint8_t)*other] > counts[(uint8_t)best] ? *other : best;
    return best;
}

char row_named_separator(struct text line) {
    if (line.length != strlen("sep=;") || !text_starts_with(line, TEXT("sep=")) ||
        !format_may_separate(text_end(line)[-1]))
        return '\0';
    return text_end(line)[-1];
}
