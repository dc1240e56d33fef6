#include "mantis-sink/table/window.h"

#include <stdlib.h>
#include <time.h>

#include "libcommon/base/alloc.h"
#include "libcommon/json/number.h"
#include "libcommon/json/walk.h"
#include "libcommon/time/clock.h"

#define YEAR_10000_MS INT64_C(253402300800000)
enum { DAY_MS = 86400000, MOST_ORDERED_COLUMNS = 32 };

static bool read_time(struct value value, int64_t *ms) {
    const struct value number = value_is_number(value) ? number_of(value) : MISSING_VALUE;
    if (!number_is_integer(number) || number_wide(number) <= -YEAR_10000_MS ||
        number_wide(number) >= YEAR_10000_MS)
        return false;
    *ms = (int64_t)number_wide(number);
    return true;
}

bool window_of(struct text row, struct window *window) {
    const struct value event = json_object_in(row);
    if (!read_time(json_get(event, "window_end"), &window->end))
        return false;
    if (!read_time(json_get(event, "window_start"), &window->start))
        window->start = window->end;
    window->partial = json_get(event, "window_partial").kind == VALUE_TRUE;
    return true;
}

bool window_has_field(struct text name) {
    return text_equals(name, TEXT("window_start")) || text_equals(name, TEXT("window_end")) ||
           text_equals(name, TEXT("window_partial"));
}

static void write_time(struct buffer *out, int64_t ms, bool with_date) {
    enum { ROOM = 64 };
    const int64_t whole = time_floor(ms, 1000);
    struct tm parts;
    localtime_r(&(time_t){whole / 1000}, &parts);
    out->length += strftime(buffer_reserve(out, ROOM), ROOM, with_date ? "%F %T" : "%T", &parts);
    if (ms > whole)
        buffer_printf(out, ".%03d", (int)(ms - whole));
}

void window_write_caption(struct buffer *out, struct window window) {
    if (window.start < window.end) {
        write_time(out, window.start, true);
        buffer_append_byte(out, ' ');
    }
    buffer_printf(out, "to ");
    write_time(out, window.end, window.start >= window.end || window.end - window.start >= DAY_MS);
    buffer_printf(out, "%s", window.partial ? " (partial)" : "");
}

bool window_write_time(struct buffer *out, struct value value) {
    int64_t ms;
    if (!read_time(value, &ms))
        return false;
    write_time(out, ms, true);
    return true;
}

static int compare_values(struct value a, struct value b) {
    if (value_is_number(a) && value_is_number(b))
        return number_compare(number_of(a), number_of(b));
    if (value_is_string(a) && value_is_string(b))
        return text_compare(value_span(a), value_span(b));
    return (value_is_number(a) + 2 * value_is_string(a)) -
           (value_is_number(b) + 2 * value_is_string(b));
}

/* Steps through the fields of two rows together. */
struct pairing {
    struct walk a, b;
};

static struct pairing pairing_start(struct text a, struct text b) {
    return (struct pairing){walk_start(json_object_in(a)), walk_start(json_object_in(b))};
}

static bool pairing_next(struct pairing *pairing, int *order) {
    struct value key, a, b;
    if (!walk_next(&pairing->a, &key, &a) || !walk_next(&pairing->b, &key, &b))
        return false;
    *order = compare_values(a, b);
    return true;
}

bool rows_have_order(struct text rows) {
    uint32_t rising = 0, falling = 0; /* A bit for each column. */
    struct text last, row;
    if (!rows_next(&rows, &last))
        return true;
    for (; rows_next(&rows, &row); last = row) {
        struct pairing pairing = pairing_start(last, row);
        int order;
        for (uint32_t i = 0; i < MOST_ORDERED_COLUMNS && pairing_next(&pairing, &order); i++) {
            rising |= (uint32_t)(order < 0) << i;
            falling |= (uint32_t)(order > 0) << i;
        }
    }
    return rising != falling || rising == 0;
}

static int compare_rows(const void *a, const void *b) {
    struct pairing pairing = pairing_start(*(const struct text *)a, *(const struct text *)b);
    int order = 0;
    while (order == 0 && pairing_next(&pairing, &order))
        continue;
    return order;
}

void rows_sort(struct buffer *rows) {
    struct text rest = buffer_text(rows);
    struct text *each = xcalloc(text_count(rest, '\n') + 1, sizeof *each);
    size_t count = 0;
    while (rows_next(&rest, &each[count]))
        count++;
    qsort(each, count, sizeof *each, compare_rows);
    struct buffer sorted = {0};
    for (size_t i = 0; i < count; i++)
        buffer_append(&sorted, each[i].data, each[i].length + 1);
    buffer_free(rows);
    *rows = sorted;
    free(each);
}

/* A row's label is all of it but its figures: the numbers after its first field. Returns false if
 * it has no figures. */
static bool write_label(struct buffer *label, struct text row) {
    bool has_figure = false;
    struct value key, value;
    label->length = 0;
    for (struct walk walk = walk_start(json_object_in(row)); walk_next(&walk, &key, &value);) {
        const bool is_figure = label->length > 0 && value_is_number(value);
        value_write(label, key);
        if (!is_figure)
            value_write(label, value);
        has_figure |= is_figure;
    }
    return has_figure;
}

bool rows_are_update(struct text rows, struct table *labels) {
    struct table last = *labels;
    struct buffer label = {0};
    size_t repeated = 0;
    *labels = table_new(1);
    for (struct text row; rows_next(&rows, &row);) {
        if (!write_label(&label, row) || table_find(labels, buffer_text(&label))) {
            table_free(labels);
            break;
        }
        table_insert(labels, buffer_text(&label));
        repeated += table_find(&last, buffer_text(&label)) != NULL;
    }
    const bool is_update = labels->count > 0 && repeated >= 2 && 2 * repeated > last.count;
    table_free(&last);
    buffer_free(&label);
    return is_update;
}
