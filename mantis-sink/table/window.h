/* What rows say about the window that they come from. `rows` are events, each with its newline. */
#ifndef MANTIS_SINK_TABLE_WINDOW_H
#define MANTIS_SINK_TABLE_WINDOW_H

#include "libcommon/base/table.h"
#include "libcommon/json/value.h"

struct window {
    int64_t start, end; /* In epoch milliseconds. The start is the end, if it is not given. */
    bool partial;
};

bool window_of(struct text row, struct window *window); /* False if it has no window_end. */
bool window_has_field(struct text name);

/* Both are in local time. The second returns false for a value that is no time. */
void window_write_caption(struct buffer *out, struct window window);
bool window_write_time(struct buffer *out, struct value value);

/* Does some column rise or fall throughout, as it does after "order by"? */
bool rows_have_order(struct text rows);
void rows_sort(struct buffer *rows); /* By their first fields, which are the key. */

/* Tells rows of totals that come again with new figures, such as a query's, from other events.
 * `labels` is what the last rows were about, and becomes what these are about. */
bool rows_are_update(struct text rows, struct table *labels);

static inline bool rows_next(struct text *rows, struct text *row) {
    if (rows->length == 0)
        return false;
    *row = text_between(rows->data, rawmemchr(rows->data, '\n'));
    *rows = text_from(*rows, row->length + 1);
    return true;
}

#endif
