#include "libcommon/format/encoder.h"

#include <csv.h>

#include "libcommon/base/utf8.h"
#include "libcommon/event/parser.h"
#include "libcommon/format/row.h"
#include "libcommon/json/walk.h"

enum { MOST_COLUMNS = 16384 }; /* As in a spreadsheet. */

/* Spreadsheets look past leading space, and take the full-width signs too. */
static bool could_be_a_formula(struct text text) {
    const struct text signs[] = {TEXT("="),  TEXT("+"),  TEXT("-"),  TEXT("@"),
                                 TEXT("＝"), TEXT("＋"), TEXT("－"), TEXT("＠")};
    const struct text trimmed = text_trim(text);
    for (size_t i = 0; i < sizeof signs / sizeof *signs; i++)
        if (text_starts_with(trimmed, signs[i]))
            return true;
    return text.length > 0 && (*text.data == '\t' || *text.data == '\r');
}

/* At the start of a line, as a byte order mark or as the naming of a separator. */
static bool could_be_passed_over(struct text text) {
    return text_starts_with(text, UTF8_BOM) || text_equals(text, TEXT("sep="));
}

static bool needs_quotes(struct text text, const char *separators) {
    for (size_t i = 0; i < text.length; i++) {
        const char c = text.data[i];
        if (c == '"' || (uint8_t)c < ' ' || c == separators[0] ||
            ((c == ',' || c == ';' || c == '|') && strchr(separators, c)))
            return true;
    }
    return text_trim(text).length < text.length || could_be_passed_over(text);
}

/* A cell is quoted if it holds any of `separators`, the first of which is the true one. */
static void write_cell(struct buffer *out, struct text text, bool is_string,
                       const char *separators) {
    const bool defused = is_string && could_be_a_formula(text);
    buffer_append(out, "'", defused);
    if (!needs_quotes(text, separators)) {
        buffer_append_text(out, text);
        return;
    }
    const size_t room = 2 * text.length + 2;
    char *quoted = buffer_reserve(out, room);
    out->length += csv_write(quoted, room, text.data, text.length);
    if (defused)
        memcpy(quoted - 1, "\"'", 2); /* The apostrophe belongs inside. */
}

/* Readers guess the separator from the header, so it must show no other. */
void encoder_make_header(struct encoder *encoder) {
    const char separators[] = {encoder->separator, ',', ';', '|', '\0'};
    struct buffer *header = &encoder->header;
    header->length = 0;
    if (encoder->grid.count == 0 || encoder->options->no_header)
        return;
    for (size_t i = 0; i < encoder->grid.count; i++) {
        buffer_append(header, &encoder->separator, i > 0);
        write_cell(header, encoder->grid.names[i], true, separators);
    }
    buffer_append_text(header, header->length > 0 ? TEXT("\n") : TEXT("\"\"\n"));
}

int encoder_open(struct encoder *encoder, const struct format_options *options, enum format format,
                 struct event_limits limits, struct error *err) {
    *encoder = (struct encoder){options, format, limits, .separator = options->separator_byte};
    if (!encoder->separator)
        encoder->separator = format == FORMAT_TSV ? '\t' : ',';
    for (size_t i = 0; i < options->column_names.count; i++)
        grid_add(&encoder->grid, text_of(options->column_names.items[i]));
    encoder_make_header(encoder);
    return codec_open(&encoder->codec, options, limits, err);
}

void encoder_close(struct encoder *encoder) {
    codec_close(&encoder->codec);
    grid_free(&encoder->grid);
    buffer_free(&encoder->header);
}

bool encoder_needs_columns(const struct encoder *encoder) {
    return format_is_tabular(encoder->format) && encoder->grid.count == 0;
}

static struct text name_in_header(struct text cell) {
    const bool defused =
        text_starts_with(cell, TEXT("'")) && could_be_a_formula(text_from(cell, 1));
    return text_from(cell, defused);
}

/* Takes it from the front, and gives it less its line ending. */
static struct text take_record(struct text *rest) {
    struct text record = {rest->data, 0};
    for (bool quoted = false;
         record.length < rest->length && (quoted || *text_end(record) != '\n');)
        quoted ^= rest->data[record.length++] == '"';
    *rest = text_from(*rest, record.length + (record.length < rest->length));
    record.length -= record.length > 0 && text_end(record)[-1] == '\r';
    return record;
}

static bool split_header(struct row *row, struct text start, char separator_if_known) {
    if (text_starts_with(start, UTF8_BOM))
        start = text_from(start, UTF8_BOM.length);
    struct text header = take_record(&start);
    if (row_named_separator(header)) {
        row->separator = row_named_separator(header);
        header = take_record(&start);
    } else if (!separator_if_known) {
        row->separator = row_guess_separator(header, row->separator);
    }
    return !utf8_find_invalid(header) && row_split(row, header) && row_width(row) > 0;
}

int encoder_adopt_header(struct encoder *encoder, struct text start_of_file, struct error *err) {
    struct row row = {.separator = encoder->separator, .trims = true};
    struct grid *grid = &encoder->grid;
    const bool chosen = grid->count > 0;
    bool fits = split_header(&row, start_of_file, encoder->options->separator_byte);
    for (size_t i = 0; fits && i < row.count; i++) {
        if (!chosen)
            grid_add(grid, name_in_header(row.cells[i]));
        fits = i < grid->count && text_equals(grid->names[i], name_in_header(row.cells[i]));
    }
    fits &= row.count == grid->count;
    encoder->separator = row.separator;
    row_free(&row);
    encoder_make_header(encoder);
    return fits ? 0
                : error_set(err, "%s; write to another file, or give --truncate",
                            chosen ? "its header is not that of --columns"
                                   : "its first line is not a header that rows can be added to");
}

void encoder_choose_columns(struct encoder *encoder, struct text lines) {
    if (encoder->known_to_be_empty > 0) {
        encoder->known_to_be_empty--;
        return;
    }
    size_t events = 0;
    for (const char *at = lines.data, *end; at < text_end(lines); at = end + 1) {
        end = rawmemchr(at, '\n');
        struct parser parser = {.max_depth = (uint32_t)encoder->limits.max_depth};
        const struct value event = parser_read(&parser, text_between(at, end));
        if (event.kind == VALUE_OBJECT)
            grid_add_keys(&encoder->grid, event, MOST_COLUMNS);
        events += event.kind == VALUE_OBJECT;
    }
    encoder->known_to_be_empty = encoder->grid.count == 0 && events > 0 ? events - 1 : 0;
    encoder_make_header(encoder);
}

struct text encoder_header(const struct encoder *encoder) {
    return buffer_text(&encoder->header);
}

bool encoder_frames_records(const struct encoder *encoder) {
    return encoder->codec.functions && encoder->codec.functions->measure;
}

const char *encoder_media_type(const struct encoder *encoder) {
    const struct mantis_codec *codec = encoder->codec.functions;
    if (!codec)
        return format_media_type(encoder->format);
    return codec->content_type ? codec->content_type : "application/octet-stream";
}

static int write_row(struct encoder *encoder, struct value event, struct buffer *out,
                     struct error *cause) {
    struct grid *grid = &encoder->grid;
    const struct value stray = grid_lay_out(grid, event);
    if (grid->count == 0)
        return error_set(cause, "it has no fields to make a row of");
    if (stray.kind != VALUE_MISSING && !encoder->options->columns)
        return error_set(cause, "the header has no column for its %.*s%s; --columns chooses them",
                         (int)(stray.length < 200 ? stray.length : 200), stray.json,
                         grid->count == MOST_COLUMNS ? ", being at the limit of 16384" : "");
    /* A spreadsheet splits CSV on whichever its locale has. TSV is left plain for cut and awk. */
    const char separators[] = {encoder->separator, encoder->separator == '\t' ? '\0' : ',', ';',
                               '\0'};
    const size_t start = out->length;
    for (size_t i = 0; i < grid->count; i++) {
        buffer_append(out, &encoder->separator, i > 0);
        write_cell(out, grid_text(grid, grid->cells[i]), value_is_string(grid->cells[i]),
                   separators);
    }
    if (out->length == start) /* Or it would pass for a blank line. */
        buffer_append_text(out, TEXT("\"\""));
    return 0;
}

enum mantis_codec_result encoder_write(struct encoder *encoder, struct text line,
                                       struct buffer *out, struct error *cause) {
    if (encoder->codec.functions)
        return codec_encode(&encoder->codec, json_object_in(line), out, cause);
    if (format_is_tabular(encoder->format))
        return write_row(encoder, json_object_in(line), out, cause) < 0 ? MANTIS_CODEC_REJECT
                                                                        : MANTIS_CODEC_OK;
    buffer_append_text(out, line);
    return MANTIS_CODEC_OK;
}
