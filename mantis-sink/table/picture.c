#include "mantis-sink/table/picture.h"

#include <inttypes.h>
#include <wchar.h>

#include "libcommon/base/utf8.h"
#include "libcommon/json/walk.h"

#define ELLIPSIS TEXT("…")
enum { GAP = 2, NARROWEST = 8 };

/* Besides the controls, there are those that turn the direction of the text after them. */
static bool is_harmless(uint32_t character) {
    const bool turns_text = character == 0x061C || character == 0x200E || character == 0x200F ||
                            (character >= 0x2028 && character <= 0x202E) ||
                            (character >= 0x2066 && character <= 0x2069);
    return character >= ' ' && (character < 0x7F || character > 0x9F) && !turns_text;
}

/* Appends one character, or its escape, and returns its width. */
static size_t show_character(struct buffer *out, uint32_t character) {
    const size_t before = out->length;
    if (is_harmless(character)) {
        const int width = character < 0x7F ? 1 : wcwidth((wchar_t)character);
        utf8_append(out, character);
        return width < 0 ? 1 : (size_t)width;
    }
    if (character == '\n' || character == '\t' || character == '\r')
        buffer_printf(out, "\\%c", character == '\n' ? 'n' : character == '\t' ? 't' : 'r');
    else
        buffer_printf(out, "\\u%04" PRIx32, character);
    return out->length - before;
}

/* Puts the text in `cell`, cut to fit, and returns its width. */
static size_t show(struct picture *picture, struct text text, size_t room) {
    struct buffer *cell = &picture->cell;
    size_t width = 0, width_at_cut = 0, length_at_cut = 0;
    cell->length = 0;
    for (const char *at = text.data; at < text_end(text) && width <= room;) {
        if ((width += show_character(cell, utf8_next(&at))) < room) {
            width_at_cut = width;
            length_at_cut = cell->length;
        }
    }
    if (width <= room)
        return width;
    cell->length = length_at_cut;
    buffer_append_text(cell, ELLIPSIS);
    return width_at_cut + 1;
}

static bool widen(struct picture *picture, size_t column, struct text text) {
    const size_t width = show(picture, text, picture->widest_cell),
                 before = picture->widths[column];
    picture->widths[column] = width > before ? width : before;
    return width > before;
}

static bool fit_event(struct picture *picture, struct value event) {
    struct grid *grid = &picture->grid;
    const size_t before = grid->count;
    if (grid_lay_out(grid, event).kind != VALUE_MISSING || before == 0) {
        grid_add_keys(grid, event, MOST_SHOWN_COLUMNS);
        grid_lay_out(grid, event);
    }
    bool changed = grid->count > before;
    for (size_t i = 0; i < grid->count; i++) {
        if (i >= before)
            widen(picture, i, grid->names[i]);
        changed |= widen(picture, i, grid_text(grid, grid->cells[i]));
        picture->has_text[i] |= !value_is_null(grid->cells[i]) && !value_is_number(grid->cells[i]);
    }
    return changed;
}

bool picture_fit(struct picture *picture, struct text lines) {
    bool changed = false;
    for (const char *at = lines.data, *end; at < text_end(lines); at = end + 1) {
        end = rawmemchr(at, '\n');
        changed |= fit_event(picture, json_object_in(text_between(at, end)));
    }
    return changed;
}

void picture_free(struct picture *picture) {
    grid_free(&picture->grid);
    buffer_free(&picture->cell);
}

static size_t least(size_t a, size_t b) {
    return a < b ? a : b;
}

/* The most that a column may have, if they are all to fit. Numbers are never cut for that. */
static size_t find_cap(const struct picture *picture, size_t room) {
    size_t cap = least(picture->widest_cell, room);
    for (; cap > NARROWEST; cap--) {
        size_t total = 0;
        for (size_t i = 0; i < picture->grid.count; i++)
            total +=
                (i ? GAP : 0) + least(picture->widths[i], picture->has_text[i] ? cap : SIZE_MAX);
        if (total <= room)
            break;
    }
    return cap;
}

static void draw(struct picture *picture, bool heading, size_t room, struct buffer *out) {
    struct grid *grid = &picture->grid;
    const size_t cap = find_cap(picture, room);
    for (size_t i = 0, start = 0, drawn = 0; i < grid->count && start < room; i++) {
        const size_t width =
            least(least(picture->widths[i], picture->has_text[i] ? cap : SIZE_MAX), room - start);
        const size_t used =
            show(picture, heading ? grid->names[i] : grid_text(grid, grid->cells[i]), width);
        const size_t at = picture->has_text[i] ? start : start + width - used;
        if (picture->cell.length > 0) {
            memset(buffer_reserve(out, at - drawn), ' ', at - drawn);
            out->length += at - drawn;
            buffer_append_text(out, buffer_text(&picture->cell));
            drawn = at + used;
        }
        start += width + GAP;
    }
    buffer_append_byte(out, '\n');
}

void picture_draw_heading(struct picture *picture, size_t room, struct buffer *out) {
    draw(picture, true, room, out);
}

void picture_draw_row(struct picture *picture, struct text event, size_t room, struct buffer *out) {
    grid_lay_out(&picture->grid, json_object_in(event));
    draw(picture, false, room, out);
}
