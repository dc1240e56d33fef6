#include "libcommon/event/shapes_table.h"

#include <assert.h>
#include <stdlib.h>

#include "libcommon/event/pages.h"

#ifdef VECTOR_NAME

static size_t cells_for(size_t bytes) {
    return (bytes + CELL - 1) / CELL;
}

struct shapes *shapes_new(const struct fields *fields) {
    if (!survey_instructions() || fields->count > MOST_SHAPE_FIELDS)
        return NULL;
    struct shapes *shapes = pages_new(sizeof *shapes);
    shapes->fields = fields;
    shapes->bones_offset =
        CELL * cells_for(sizeof(struct shape) + fields->count * sizeof(struct pick));
    shapes->cells_used = NO_SHAPE + 1;
    shapes->is_wide = survey_is_wide();
    return shapes;
}

void shapes_free(struct shapes *shapes) {
    if (shapes)
        pages_free(shapes, sizeof *shapes);
}

/* The lines of a chunk are all looked up at its start, so only then may shapes be forgotten. */
bool shapes_start(struct shapes *shapes, struct text chunk) {
    if (shapes->is_full) {
        memset(shapes->slots, NO_SHAPE, sizeof shapes->slots);
        shapes->shape_count = 0;
        shapes->cells_used = NO_SHAPE + 1;
        shapes->is_full = false;
    }
    shapes->text = chunk.data;
    shapes->line = shapes->next_backslash = 0;
    shapes->places = shapes->skeleton.places;
    return OF_WIDTH(shapes->is_wide, shapes_look_up)(shapes, chunk);
}

static struct text last_bones(const struct shapes *shapes) {
    return bones_of_line(&shapes->skeleton, shapes->line - 1);
}

static uint16_t *last_slot(struct shapes *shapes) {
    return OF_WIDTH(shapes->is_wide, shapes_slot)(shapes, last_bones(shapes));
}

static size_t count_places(struct text bones) {
    size_t count = 1;
    for (size_t i = 0; i < bones.length; i++)
        count += (uint8_t)bones.data[i] == HOLE;
    return count;
}

static inline struct value pick_value(const char *text, const uint32_t *places,
                                      const struct pick *pick) {
    const uint32_t start = places[pick->start.hole] - pick->start.before;
    const uint32_t end = places[pick->end.hole] - pick->end.before;
    return (struct value){.json = text + start, .length = end - start, .kind = pick->kind};
}

/* For a line with a backslash. A string too long to tell at a glance may have it. */
VECTOR static void notice_escapes(struct shapes *shapes, struct value *values, size_t line_end) {
    const union map *backslash = &shapes->skeleton.backslash;
    for (size_t i = 0; i < shapes->fields->count; i++) {
        const size_t start = (size_t)(values[i].json - shapes->text);
        const size_t clear = lowest_bit(map_window(backslash, start) | PAST_MAP_WINDOW);
        values[i].kind += (values[i].kind == VALUE_STRING) & (clear < values[i].length);
    }
    shapes->next_backslash = 64 * map_next(&shapes->skeleton.backslash_word, line_end / 64);
}

_Static_assert(VALUE_STRING + 1 == VALUE_ESCAPED_STRING, "notice_escapes() counts on it");

/* The line's shape may have been learnt since the chunk was looked up. */
static size_t look_again(struct shapes *shapes) {
    const uint16_t *slot = last_slot(shapes);
    return slot ? *slot : NO_SHAPE;
}

static struct shape_match pass_unknown(struct shapes *shapes) {
    shapes->places += count_places(last_bones(shapes));
    return (struct shape_match){shapes->text + shapes->places[-1], false};
}

struct shape_match shapes_next(struct shapes *shapes, struct value *restrict values) {
    size_t cell = shapes->shape_of_line[shapes->line++];
    if (__builtin_expect(cell == NO_SHAPE, 0) && (cell = look_again(shapes)) == NO_SHAPE)
        return pass_unknown(shapes);
    const struct shape *shape = (const void *)cell_at(shapes, cell);
    const char *text = shapes->text;
    const uint32_t *places = shapes->places;
    for (size_t i = 0, count = shapes->fields->count; i < count; i++)
        value_put(&values[i], pick_value(text, places, &shape->picks[i]));
    shapes->places += shape->place_count;
    const size_t newline = shapes->places[-1];
    if (shapes->next_backslash < newline)
        notice_escapes(shapes, values, newline);
    return (struct shape_match){text + newline, true};
}

/* No value starts or ends within a hole, so all from there to the next is in the skeleton. */
static struct mark mark_at(const uint32_t *places, size_t count, size_t at) {
    size_t hole = 0;
    for (size_t half; (half = count / 2) > 0; count -= half)
        hole += places[hole + half - 1] < at ? half : 0;
    return (struct mark){(uint16_t)hole, (uint16_t)(places[hole] - at)};
}

/* For the line that was last given, which has `count` places. */
static struct pick pick_of(const struct shapes *shapes, size_t count, struct value value) {
    if (value.kind == VALUE_MISSING)
        return (struct pick){0};
    const uint32_t *places = shapes->places - count;
    const size_t start = (size_t)(value.json - shapes->text), end = start + value.length;
    return (struct pick){mark_at(places, count, start), mark_at(places, count, end),
                         value_is_string(value) ? VALUE_STRING : value.kind};
}

void shapes_learn(struct shapes *shapes, const struct value *values) {
    const struct text bones = last_bones(shapes);
    const size_t cells = cells_for(shapes->bones_offset + bones.length);
    uint16_t *slot = last_slot(shapes);
    if (!slot)
        return;
    shapes->is_full |=
        shapes->shape_count == MOST_SHAPES || shapes->cells_used + cells > CELL_COUNT;
    if (shapes->is_full)
        return;
    *slot = (uint16_t)shapes->cells_used;
    shapes->cells_used += cells;
    shapes->shape_count++;
    struct shape *shape = (void *)cell_at(shapes, *slot);
    *shape = (struct shape){(uint32_t)count_places(bones)};
    for (size_t i = 0; i < shapes->fields->count; i++)
        shape->picks[i] = pick_of(shapes, shape->place_count, values[i]);
    memcpy((char *)shape + shapes->bones_offset, bones.data, bones.length);
}

#else /* There are never any shapes. */

struct shapes *shapes_new(const struct fields *fields UNUSED) {
    return NULL;
}

void shapes_free(struct shapes *shapes) {
    assert(!shapes);
}

bool shapes_start(struct shapes *shapes UNUSED, struct text chunk UNUSED) {
    abort();
}

struct shape_match shapes_next(struct shapes *shapes UNUSED, struct value *values UNUSED) {
    abort();
}

void shapes_learn(struct shapes *shapes UNUSED, const struct value *values UNUSED) {
    abort();
}

#endif
