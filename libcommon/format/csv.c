/* CSV and TSV, as spreadsheets and people write them. */
#include <inttypes.h>
#include <stdlib.h>

#include "libcommon/base/alloc.h"
#include "libcommon/base/table.h"
#include "libcommon/base/utf8.h"
#include "libcommon/format/cell.h"
#include "libcommon/format/grammar.h"
#include "libcommon/format/row.h"
#include "libcommon/json/string.h"

#define LONG_HEADER "the header is longer than the limit set by --max-event"

enum { TALLEST_TITLE = 20 };

struct sheet {
    struct row row;
    bool separator_is_known;

    /* The header. */
    struct arena arena;
    struct text text, *keys; /* Each key is ready to be written: ,"name": */
    size_t count, named;     /* Those after the last that has a name may be left out. */
    uint64_t line;
    uint32_t doubt; /* For so many more rows, it may yet prove to be a title. */
    bool has_rows;

    /* Of a record whose first line leaves a quote open. */
    size_t followed;
    bool in_quotes;
};

static void release(void *state) {
    struct sheet *sheet = state;
    row_free(&sheet->row);
    arena_free(&sheet->arena);
}

/* No two columns may have the same name, or one would hide the other. */
static void add_key(struct sheet *sheet, struct table *taken, struct text name) {
    struct arena *arena = &sheet->arena;
    const struct text stem =
        name.length ? name : arena_printf(arena, "column_%zu", sheet->count + 1);
    name = stem;
    for (size_t *uses = table_find(taken, stem); table_find(taken, name);)
        name = arena_printf(arena, "%.*s_%zu", TEXT_FORMAT(stem), ++*uses + 1);
    table_insert(taken, name);
    const struct text key = arena_printf(arena, "%c%.*s:", sheet->count ? ',' : '{',
                                         TEXT_FORMAT(value_span(string_new(arena, name))));
    *ARENA_PUSH(arena, sheet->keys, sheet->count) = key;
}

static char usual_separator(const struct decoder *decoder) {
    return decoder->format == FORMAT_TSV ? '\t' : ',';
}

static void start(struct decoder *decoder) {
    struct sheet *sheet = decoder->state;
    const struct format_options *options = decoder->decoding->options;
    sheet->separator_is_known = options->separator_byte || options->columns;
    sheet->row.separator = options->separator_byte;
    if (!sheet->row.separator)
        sheet->row.separator = usual_separator(decoder);
    struct table taken = table_new(sizeof(size_t));
    for (size_t i = 0; i < options->column_names.count; i++)
        add_key(sheet, &taken, text_of(options->column_names.items[i]));
    table_free(&taken);
    sheet->named = sheet->count;
}

static bool has_space_after_each_separator(struct text line, char separator) {
    for (const char *at = line.data; (at = memchr(at, separator, (size_t)(text_end(line) - at)));)
        if (*++at != ' ')
            return false;
    return separator != ' ' && memchr(line.data, separator, line.length);
}

/* Returns true for the line by which Excel names its separator. */
static bool take_named_separator(struct decoder *decoder, struct text line) {
    struct sheet *sheet = decoder->state;
    if (sheet->count > 0 || !row_named_separator(line))
        return false;
    sheet->row.separator = row_named_separator(line);
    sheet->separator_is_known = true;
    decoder->preamble.length = 0;
    buffer_printf(&decoder->preamble, "%.*s\n", TEXT_FORMAT(line));
    return true;
}

/* Until there is a header, each record shows for itself how it is to be split. */
static bool split(struct decoder *decoder, struct text record) {
    struct sheet *sheet = decoder->state;
    if (sheet->count == 0 && !sheet->separator_is_known)
        sheet->row.separator = row_guess_separator(record, usual_separator(decoder));
    if (sheet->count == 0)
        sheet->row.trims = has_space_after_each_separator(record, sheet->row.separator);
    return row_split(&sheet->row, record);
}

static const char *fault_of_header(struct text record) {
    const char *cr = memchr(record.data, '\r', record.length);
    if (memchr(record.data, '\0', record.length))
        return "this is not text, or is UTF-16; convert that with iconv -f UTF-16LE -t UTF-8";
    if (cr && cr[1] != '\n')
        return CR_ALONE;
    return utf8_find_invalid(record) ? "the header is " NOT_UTF8 : NULL;
}

/* Returns false as soon as the keys alone are too long for an event. */
static bool add_keys(struct decoder *decoder) {
    struct sheet *sheet = decoder->state;
    struct table taken = table_new(sizeof(size_t));
    size_t length = 0;
    for (size_t i = 0; i < sheet->row.count && !decoder_is_too_long(decoder, length); i++) {
        add_key(sheet, &taken, text_trim(sheet->row.cells[i]));
        length += sheet->keys[i].length;
    }
    table_free(&taken);
    return !decoder_is_too_long(decoder, length);
}

static void take_header(struct decoder *decoder, struct text record) {
    struct sheet *sheet = decoder->state;
    if (fault_of_header(record)) {
        decoder_refuse(decoder, "%s", fault_of_header(record));
        return;
    }
    if (!add_keys(decoder)) {
        decoder_refuse(decoder, LONG_HEADER);
        return;
    }
    sheet->named = row_width(&sheet->row);
    sheet->text = arena_copy(&sheet->arena, record);
    sheet->line = decoder->line + 1;
    const bool trusted = decoder->is_resuming || decoder->decoding->options->skip != OPTION_UNSET;
    sheet->doubt = trusted ? 0 : TALLEST_TITLE;
    decoder->preamble.length = 0;
    buffer_printf(&decoder->preamble, "sep=%c\n%s\n", sheet->row.separator, sheet->text.data);
}

static bool looks_like_the_real_header(const struct sheet *sheet, struct text record) {
    struct row row = {.separator = sheet->row.separator};
    if (!sheet->separator_is_known && sheet->named == 1)
        row.separator = row_guess_separator(record, row.separator);
    const bool wider = row_split(&row, record) && row_width(&row) > sheet->named;
    bool has_numbers = false;
    for (size_t i = 0; i < row.count; i++)
        has_numbers |= cell_is_number(text_trim(row.cells[i]));
    row_free(&row);
    return wider && (sheet->named == 1 || !has_numbers);
}

/* As "Sales, by month" does above "item,sold": prose has a space after its commas. */
static bool follows_prose(const struct sheet *sheet, struct text record) {
    if (!sheet->row.trims || sheet->has_rows)
        return false;
    const char separator = row_guess_separator(record, sheet->row.separator);
    for (size_t i = 0; i < record.length; i++)
        if (is_digit(record.data[i]))
            return false;
    return memchr(record.data, separator, record.length) &&
           !has_space_after_each_separator(record, separator);
}

static bool refuse_title(struct decoder *decoder, struct text record) {
    struct sheet *sheet = decoder->state;
    sheet->doubt =
        sheet->named > 1 && row_width(&sheet->row) == sheet->named ? 0 : sheet->doubt - 1;
    if (!looks_like_the_real_header(sheet, record) && !follows_prose(sheet, record))
        return false;
    decoder_refuse(decoder,
                   "line %" PRIu64 " looks like the header, and line %" PRIu64
                   " like a title; give --skip %" PRIu64 " to start below it, or --skip %" PRIu64
                   " if it is the header",
                   decoder->line + 1, sheet->line, decoder->line, sheet->line - 1);
    return true;
}

static bool fits_header(const struct sheet *sheet) {
    return sheet->row.count >= sheet->named &&
           (sheet->row.count <= sheet->count || row_width(&sheet->row) <= sheet->count);
}

static void write_event(struct decoder *decoder, struct text record) {
    const struct sheet *sheet = decoder->state;
    struct buffer *events = &decoder->decoding->events;
    const size_t start = events->length, width = row_width(&sheet->row);
    for (size_t i = 0; i < sheet->named || i < width; i++) {
        buffer_append_text(events, sheet->keys[i]);
        if (!cell_write(events, sheet->row.cells[i])) {
            decoder_reject(decoder, start, record, NOT_UTF8);
            return;
        }
    }
    buffer_append_byte(events, '}');
    decoder_accept(decoder, start, record);
}

/* Files that were joined with cat have the header again, and any line that names the separator. */
static bool repeats_header(const struct sheet *sheet, struct text record) {
    return (sheet->named > 1 && text_equals(record, sheet->text)) ||
           row_named_separator(record) == sheet->row.separator;
}

static void reject_misfit(struct decoder *decoder, struct text record) {
    const struct sheet *sheet = decoder->state;
    struct error cause;
    error_set(&cause, "%zu field%s, where the header has %zu%s", sheet->row.count,
              sheet->row.count == 1 ? "" : "s", sheet->named,
              sheet->doubt > 0 ? "; if that is a title, give --skip" : "");
    decoder_reject(decoder, decoder->decoding->events.length, record, cause.message);
}

static void take_row(struct decoder *decoder, struct text record) {
    struct sheet *sheet = decoder->state;
    if (row_width(&sheet->row) == 0 || repeats_header(sheet, record))
        return;
    if (sheet->count == 0) {
        take_header(decoder, record);
        return;
    }
    const bool is_refused = sheet->doubt > 0 && refuse_title(decoder, record);
    sheet->has_rows = true;
    if (is_refused)
        return;
    if (fits_header(sheet))
        write_event(decoder, record);
    else
        reject_misfit(decoder, record);
}

/* Python's csv module ends lines with CR CR LF on Windows, unless it is told not to. */
static struct text without_returns(struct text record) {
    while (record.length > 0 && text_end(record)[-1] == '\r')
        record.length--;
    return record;
}

enum quotes { QUOTES_OPEN, QUOTES_PAIRED, QUOTES_STRAY };

/* Goes on until they pair up at the end of a line, or one closes in the middle of a cell. That
 * cannot be told within the header, whose separator may be yet to come. */
static enum quotes follow_quotes(struct sheet *sheet, struct text rest) {
    while (sheet->followed < rest.length) {
        const char *at = rest.data + sheet->followed++;
        const bool follows_quote = at > rest.data && at[-1] == '"' && !sheet->in_quotes;
        if (sheet->count > 0 && follows_quote && *at != '"' && *at != sheet->row.separator &&
            !is_space(*at))
            return QUOTES_STRAY;
        sheet->in_quotes ^= *at == '"';
        if (*at == '\n' && !sheet->in_quotes)
            return QUOTES_PAIRED;
    }
    return QUOTES_OPEN;
}

static void reject_open_line(struct decoder *decoder, struct text line, bool too_long) {
    const struct sheet *sheet = decoder->state;
    if (sheet->count == 0)
        decoder_refuse(decoder, "a quote in the header is not closed");
    else
        decoder_reject(decoder, decoder->decoding->events.length, without_returns(line),
                       too_long ? "a quote is not closed within the limit set by --max-event"
                                : "a quote is not closed");
}

/* A quote that was never meant to open a cell costs its own line, and not those that follow.
 * Returns false if it is too soon to tell. */
static bool take_open_line(struct decoder *decoder, struct text line, size_t line_length,
                           bool last) {
    struct sheet *sheet = decoder->state;
    struct text rest = decoder->rest;
    const size_t most = (size_t)decoder->decoding->limits.max_bytes + strlen("\r\n");
    rest.length = rest.length < most ? rest.length : most;
    const enum quotes quotes = follow_quotes(sheet, rest);
    const size_t length = sheet->followed;
    if (quotes == QUOTES_OPEN && !last && length < most)
        return false;
    sheet->followed = 0;
    sheet->in_quotes = false;
    const struct text record = without_returns((struct text){rest.data, length - 1});
    const bool whole = quotes == QUOTES_PAIRED && split(decoder, record);
    if (whole)
        take_row(decoder, record);
    else
        reject_open_line(decoder, line, quotes == QUOTES_OPEN && length == most);
    decoder_pass(decoder, whole ? length : line_length);
    return true;
}

/* If a header that is too long were passed over, a row would take its place. */
static size_t next_line(struct decoder *decoder, struct text *line) {
    const struct sheet *sheet = decoder->state;
    if (sheet->count > 0 || decoder->outcome != DECODED)
        return decoder_line(decoder, line);
    if (!decoder_starts_long_line(decoder))
        return decoder_first_line(decoder, line);
    decoder_refuse(decoder, LONG_HEADER);
    return 0;
}

/* Files that were joined with cat may each have one. Returns their length. */
static size_t pass_byte_order_marks(struct decoder *decoder, struct text *line) {
    size_t length = 0;
    for (; text_starts_with(*line, UTF8_BOM); length += UTF8_BOM.length) {
        *line = text_from(*line, UTF8_BOM.length);
        decoder_pass_lines(decoder, UTF8_BOM.length, 0);
    }
    return length;
}

static void take(struct decoder *decoder, bool last) {
    struct sheet *sheet = decoder->state;
    if (!sheet->row.separator)
        start(decoder);
    struct text line;
    for (size_t length; (length = next_line(decoder, &line));) {
        const bool is_new = sheet->followed == 0;
        line = is_new ? without_returns(line) : line;
        length -= is_new ? pass_byte_order_marks(decoder, &line) : 0;
        if (is_new && take_named_separator(decoder, line)) {
            decoder_pass_lines(decoder, length, 1);
        } else if (is_new && split(decoder, line)) {
            take_row(decoder, line);
            decoder_pass_lines(decoder, length, 1);
        } else if (!take_open_line(decoder, line, length, last)) {
            return;
        }
    }
    if (last && decoder->is_message && sheet->text.length > 0 && !sheet->has_rows)
        decoder_refuse(decoder, "a header and no rows; if that is a row, give --columns");
}

const struct grammar csv_grammar = {sizeof(struct sheet), take, release};
