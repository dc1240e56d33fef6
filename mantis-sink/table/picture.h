/* Draws events as aligned columns that are safe to show on a terminal. It does no I/O. */
#ifndef MANTIS_SINK_TABLE_PICTURE_H
#define MANTIS_SINK_TABLE_PICTURE_H

#include "libcommon/format/grid.h"

enum { MOST_SHOWN_COLUMNS = 256 };

struct picture_column {
    size_t wanted, width; /* The second is 0 for a column that is not drawn. */
    bool has_text;        /* One that has only numbers is set to the right, and never narrowed. */
    bool of_window;
};

/* Zero it, and set the first members. Widths are those of the thread's locale. */
struct picture {
    size_t widest_cell;
    bool bold_heading;
    enum { BOUNDS_AS_GIVEN, BOUNDS_AS_TIMES, BOUNDS_LEFT_OUT } bounds; /* Of windows. */

    struct grid grid;
    struct picture_column columns[MOST_SHOWN_COLUMNS];
    size_t room, columns_off_screen;
    struct buffer cell, time;
};

/* Makes room for some events, one a line, in lines of at most `room` places. Columns of text are
 * narrowed to fit, and then the last are left off. Returns true if the heading has changed. */
bool picture_fit(struct picture *picture, struct text lines, size_t room);
void picture_free(struct picture *picture);

/* Each appends one line. */
void picture_draw_heading(struct picture *picture, struct buffer *out);
void picture_draw_row(struct picture *picture, struct text event, struct buffer *out);
void picture_draw_remark(struct picture *picture, struct text remark, struct buffer *out);

#endif
