/* Splits a record of CSV into its cells. */
#ifndef LIBCOMMON_FORMAT_ROW_H
#define LIBCOMMON_FORMAT_ROW_H

#include "libcommon/base/buffer.h"

/* Zero it, and set the first two members. */
struct row {
    char separator;
    bool trims; /* Spaces round a cell are not part of it. */

    /* They last until the next split, and each can be given to cell_write(). */
    struct text *cells;
    size_t count, capacity;
    struct buffer unquoted;
};

/* `record` has no line ending, and seven bytes past it are readable. Returns false if a quote is
 * left open. On one line, a stray quote stands for itself; across several, it is a fault too. */
bool row_split(struct row *row, struct text record);
void row_free(struct row *row);

/* The number of cells, less the blank ones at the end. */
size_t row_width(const struct row *row);

/* The usual separator that the line has most of outside quotes, or else `preferred`. A tab that
 * is preferred need only be there. */
char row_guess_separator(struct text line, char preferred);

/* Gives X for Excel's line "sep=X", and '\0' for any other. */
char row_named_separator(struct text line);

#endif
