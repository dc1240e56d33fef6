/* The fast path for layouts that recur, as they do in most logs. Shapes remember what stood between
 * the values of earlier events: keys, punctuation and space. A line that has the same text between
 * its values needs only those values checked, and where its wanted fields are is already known.
 *
 *   shapes_steps.h   the graph in which layouts are kept
 *   shapes_learn.c   adds an event to it
 *   shapes_match.c   follows it along a line
 *
 * Like a survey, they only have to be sure of what they accept. */
#ifndef LIBCOMMON_EVENT_SHAPES_H
#define LIBCOMMON_EVENT_SHAPES_H

#include "libcommon/event/fields.h"

enum { SHAPES_OVERRUN = 64 }; /* The bytes past a line's newline that must be readable. */

struct shapes;

/* Returns NULL where survey_instructions() does. */
struct shapes *shapes_new(const struct fields *fields);
void shapes_free(struct shapes *shapes); /* Accepts NULL. */

/* Takes a line that is known to be an event, with its newline. Memory is bounded, so anything may
 * be forgotten again, and some events are never learnt. */
void shapes_learn(struct shapes *shapes, struct text line);

struct shape_match {
    const char *next_line; /* NULL if the line has no known shape, or is not an event. */
    size_t comparisons;    /* A measure of the time that it took. */
};

/* The caller makes all `values` missing first. Without a match they are left in any state. */
struct shape_match shapes_match(const struct shapes *shapes, const char *line,
                                struct value *values);

#endif
