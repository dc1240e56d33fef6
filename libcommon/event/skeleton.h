/* A chunk with its strings and digits taken out, all but the keys. Each leaves a hole, shown as #:
 *
 *     {"a":-1.5,"b":["x","yz"],"c":null}          {"a":-#.#,"b":[#",#"],"c":null}
 *
 * What goes into a hole has been checked, and what the hole held can be told from the rest: a
 * string if a quote comes next, and otherwise digits. So if two lines have the same skeleton and
 * one of them is an event, the other is too, with the same keys. */
#ifndef LIBCOMMON_EVENT_SKELETON_H
#define LIBCOMMON_EVENT_SKELETON_H

#include "libcommon/event/map.h"
#include "libcommon/event/shapes.h"

#ifdef VECTOR_NAME

enum { HOLE = 0xFF, LINE_END = '\n' + RAISE }; /* UTF-8 has no such bytes. */

enum { MOST_BONES = SHAPES_LONGEST + 1024 }; /* With room for what is read or written past them. */

struct skeleton {
    union map kept;   /* The bytes that become bones. Of a hole, that is the first. */
    union map listed; /* Those of them that get a place: each hole and newline. */
    union map backslash;
    union map backslash_word; /* One bit for each word of that, and one more past the chunk. */

    char bones[MOST_BONES];         /* The skeletons of all the lines, end to end. */
    uint32_t line_ends[MOST_BONES]; /* The place of each newline among the bones. */
    uint32_t places[MOST_BONES];    /* That of each hole and newline in the chunk. */
    uint32_t line_count;
};

/* Returns false unless the chunk is UTF-8 and every string in it is sound. */
VECTOR bool skeleton_of_chunk(struct skeleton *skeleton, struct text chunk);

#endif
#endif
