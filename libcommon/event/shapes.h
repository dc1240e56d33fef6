/* The fast path for layouts that recur, as they do in most logs. A shape is the skeleton of an
 * event that the parser has accepted, and where its wanted fields were. A line with the same
 * skeleton needs no more checking, and no key in it is looked up.
 *
 *   skeleton.h       checks the values of a chunk, and takes them out
 *   shapes_table.h   finds the shape of each line from what is left
 *   shapes.c         picks out the fields, or learns where they are
 *
 * Like a survey, they only have to be sure of what they accept. */
#ifndef LIBCOMMON_EVENT_SHAPES_H
#define LIBCOMMON_EVENT_SHAPES_H

#include "libcommon/event/fields.h"

enum { SHAPES_LONGEST = 63 << 10 }; /* Of a chunk. */

struct shapes;

/* Returns NULL where survey_instructions() does, and if the fields are too many. */
struct shapes *shapes_new(const struct fields *fields);
void shapes_free(struct shapes *shapes); /* Accepts NULL. */

/* Takes a chunk as survey_chunk() does, of at most SHAPES_LONGEST. Refuses it if it has a faulty
 * character or string, or a lane full of backslashes. */
bool shapes_start(struct shapes *shapes, struct text chunk);

struct shape_match {
    const char *newline;
    bool is_known; /* If not, it may or may not be an event, and the values are as they were. */
};

/* Gives each line of that chunk in turn, and sets one of `values` for each field. */
struct shape_match shapes_next(struct shapes *shapes, struct value *values);

/* Takes the parser's values for the unknown line that was last given. Memory is bounded, so
 * anything may be forgotten again, and some events are never learnt. */
void shapes_learn(struct shapes *shapes, const struct value *values);

#endif
