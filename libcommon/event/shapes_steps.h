/* Shapes are a graph of steps. A step is a piece of fixed text and what to do after it, so
 * {"a":1,"b":["x","y"]} takes four:
 *
 *     {"a": ATOM     ,"b":[" STRING     ," STRING     ]}\n END
 *
 * Layouts share a step only where the same brackets are open after it. Whatever has followed the
 * step in one event may therefore follow it in any other, and every path from the first step to an
 * END spells an event, even a path that no event has taken yet. */
#ifndef LIBCOMMON_EVENT_SHAPES_STEPS_H
#define LIBCOMMON_EVENT_SHAPES_STEPS_H

#include "libcommon/event/shapes.h"
#include "libcommon/event/window.h"

#ifdef VECTOR_NAME

enum action {
    STEP_FAIL,
    STEP_STRING, /* The text ends with the opening quote. */
    STEP_ATOM,   /* A number, true, false or null follows. */
    STEP_OPEN,   /* The text ends with the opening bracket of a wanted field, */
    STEP_CLOSE,  /* or with its closing one. */
    STEP_MORE,   /* The text fills the step, and goes on in the next. */
    STEP_END,    /* The text ends with the newline. */
};

enum { MOST_STEPS = 4096, MOST_SUCCESSORS = 12, STEP_SLOT_BITS = 14 };

/* The dead end is all zeros: its empty text fits anywhere, so it closes a list of successors. */
enum { DEAD_END, FIRST_STEP };

struct step {
    _Alignas(64) char text[WINDOW]; /* Padded with zeros. */
    uint32_t field;                 /* Whose value it reads, opens or closes; or NO_FIELD. */
    uint8_t length, action;
    uint16_t successors[MOST_SUCCESSORS + 1];
};

/* The brackets that are open. */
struct nest {
    uint64_t arrays; /* A one, and then a bit for each bracket, with the innermost lowest. */
    uint32_t field;  /* The innermost that is wanted. */
};

struct shapes {
    struct step steps[MOST_STEPS];
    struct nest nest_after[MOST_STEPS];
    uint16_t slots[1 << STEP_SLOT_BITS]; /* By hash, the newest step that may be shared. */
    uint32_t step_count;
    const struct fields *fields;
    struct buffer spare;
};

/* Where an event stops, short of the newline and any CR. */
static inline const char *line_end(const char *next_line) {
    return next_line - 1 - (next_line[-2] == '\r');
}

#endif
#endif
