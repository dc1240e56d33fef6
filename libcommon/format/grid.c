#include "libcommon/format/grid.h"

#include <stdlib.h>

#include "libcommon/base/alloc.h"
#include "libcommon/json/string.h"
#include "libcommon/json/walk.h"

void grid_add(struct grid *grid, struct text name) {
    if (grid->count == 0)
        grid->places = table_new(sizeof(size_t));
    if (table_find(&grid->places, name))
        return;
    size_t *place = table_insert(&grid->places, name), capacity = grid->capacity;
    *place = grid->count++;
    grid->names = xgrow(grid->names, &capacity, grid->count, sizeof *grid->names);
    grid->cells = xgrow(grid->cells, &grid->capacity, grid->count, sizeof *grid->cells);
    grid->names[*place] = table_key(&grid->places, place);
}

void grid_add_keys(struct grid *grid, struct value event, size_t most) {
    struct value key, value;
    for (struct walk walk = walk_start(event);
         grid->count < most && walk_next(&walk, &key, &value);)
        grid_add(grid, string_content(key, &grid->spare));
}

void grid_free(struct grid *grid) {
    table_free(&grid->places);
    free(grid->names);
    free(grid->cells);
    buffer_free(&grid->spare);
    *grid = (struct grid){0};
}

/* Keys mostly come in the order of the columns. */
static size_t find(const struct grid *grid, struct text name, size_t guess) {
    if (guess < grid->count && text_equals(name, grid->names[guess]))
        return guess;
    const size_t *place = grid->count > 0 ? table_find(&grid->places, name) : NULL;
    return place ? *place : SIZE_MAX;
}

struct value grid_lay_out(struct grid *grid, struct value event) {
    for (size_t i = 0; i < grid->count; i++)
        grid->cells[i] = MISSING_VALUE;
    struct value key, value, stray = MISSING_VALUE;
    size_t place = SIZE_MAX;
    for (struct walk walk = walk_start(event); walk_next(&walk, &key, &value);) {
        place = find(grid, string_content(key, &grid->spare), place + 1);
        if (place != SIZE_MAX)
            grid->cells[place] = value;
        else if (!value_is_null(value))
            stray = key;
    }
    return stray;
}

struct text grid_text(struct grid *grid, struct value cell) {
    if (value_is_string(cell))
        return string_content(cell, &grid->spare);
    grid->spare.length = 0;
    if (!value_is_null(cell))
        value_write(&grid->spare, cell);
    return buffer_text(&grid->spare);
}
