/* The shapes that have been learnt, in a hash table by their skeletons. */
#ifndef LIBCOMMON_EVENT_SHAPES_TABLE_H
#define LIBCOMMON_EVENT_SHAPES_TABLE_H

#include "libcommon/event/skeleton.h"

#ifdef VECTOR_NAME

enum { MOST_SHAPES = 4096, MOST_SHAPE_FIELDS = 1024 };
enum { SLOT_BITS = 15, MOST_PROBES = 8 };
enum { CELL = 64, CELL_COUNT = 3 << 13, NO_SHAPE = 0 }; /* A shape is known by its first cell. */
enum { LONGEST_SWEEP = 256 }; /* So many bytes past a shape may be read. */

/* A place in a line: so many bytes before such a hole, counting the newline as the last. */
struct mark {
    uint16_t hole, before;
};

struct pick {
    struct mark start, end;
    enum value_kind kind; /* As if there were no escapes. */
};

struct shape {
    uint32_t place_count;
    struct pick picks[]; /* One for each field. The bones start at the next cell. */
};

struct shapes {
    struct skeleton skeleton;
    uint16_t shape_of_line[MOST_BONES];
    uint16_t slots[(1 << SLOT_BITS) + MOST_PROBES];
    _Alignas(CELL) char cells[CELL_COUNT * CELL + LONGEST_SWEEP];
    size_t shape_count, cells_used;
    size_t bones_offset; /* Within a shape. */
    const struct fields *fields;
    bool is_wide, is_full;

    const char *text;       /* Of the chunk in hand, */
    size_t line;            /* the next of its lines to hand out, */
    const uint32_t *places; /* the first place in that, */
    size_t next_backslash;  /* and a place before which it has no backslash. */
};

static inline char *cell_at(struct shapes *shapes, size_t cell) {
    return shapes->cells + cell * CELL;
}

static inline struct text bones_of_line(const struct skeleton *skeleton, size_t line) {
    const size_t start = line > 0 ? skeleton->line_ends[line - 1] + 1 : 0;
    return (struct text){skeleton->bones + start, skeleton->line_ends[line] + 1 - start};
}

/* The slot that has these bones, or the free one where they belong, or NULL if there is neither. */
VECTOR uint16_t *shapes_slot(struct shapes *shapes, struct text bones);

/* Makes the skeleton of a chunk, and looks up each of its lines. Fails as making it does. */
VECTOR bool shapes_look_up(struct shapes *shapes, struct text chunk);

#ifdef WIDE_VECTOR_NAME
uint16_t *shapes_slot_wide(struct shapes *shapes, struct text bones);
bool shapes_look_up_wide(struct shapes *shapes, struct text chunk);
#endif

#endif
#endif
