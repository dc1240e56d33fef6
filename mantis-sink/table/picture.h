/* Draws events as aligned columns that are safe to show on a terminal. It does no I/O. */
#ifndef MANTIS_SINK_TABLE_PICTURE_H
#define MANTIS_SINK_TABLE_PICTURE_H

#include "libcommon/format/grid.h"

enum { MOST_SHOWN_COLUMNS = 256 };

/* Zero it, and set the first member. Widths are those of the thread's locale. */
struct picture {
    size_t widest_cell;

    struct grid grid;
    size_t widths[MOST_SHOWN_COLUMNS];
    bool has_text[MOST_SHOWN_COLUMNS]; /* A column that has only numbers is set to the right. */
    struct buffer cell;
};

/* Makes room for some events, one a line. Returns true if the heading has changed. */
bool picture_fit(struct picture *picture, struct text lines);
void picture_free(struct picture *picture);

/* Each appends one line, of at most `room` places. The widest columns are narrowed to fit. */
void picture_draw_heading(struct picture *picture, size_t room, struct buffer *out);
void picture_draw_row(struct picture *picture, struct text event, size_t room, struct buffer *out);

#endif
