/* Lays events out as rows: each top-level key is a column. */
#ifndef LIBCOMMON_FORMAT_GRID_H
#define LIBCOMMON_FORMAT_GRID_H

#include "libcommon/base/table.h"
#include "libcommon/json/value.h"

/* Zero it. */
struct grid {
    struct table places; /* From a name to its index. */
    struct text *names;
    struct value *cells; /* Of the last event to be laid out. */
    size_t count, capacity;
    struct buffer spare;
};

void grid_add(struct grid *grid, struct text name); /* Unless it is there. */
void grid_add_keys(struct grid *grid, struct value event, size_t most);
void grid_free(struct grid *grid); /* Leaves it empty and usable. */

/* Fills in the cells. Returns a key for whose value there is no column, or a missing value. */
struct value grid_lay_out(struct grid *grid, struct value event);

/* A cell as people read it: a string's content, nothing for null, or else JSON. It lasts until the
 * next call. */
struct text grid_text(struct grid *grid, struct value cell);

#endif
