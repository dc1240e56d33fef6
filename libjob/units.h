/* Groups a pipeline's operators into units: runs of them that must stay in one process, since they
 * share a key or a window. A stage can start only between two units. */
#ifndef LIBJOB_UNITS_H
#define LIBJOB_UNITS_H

#include "libjob/answers.h"

enum split {
    SPLIT_ANYHOW, /* It takes each event on its own. */
    SPLIT_BY_KEY,
    SPLIT_NEVER, /* It needs the whole stream. */
};

struct unit {
    const struct operation **operations;
    size_t count;
    const struct program_answer *owner;
    bool follows_cut;

    enum split split;
    const struct operation *key_by; /* Or NULL. */
    const struct operation *head;   /* The first that holds state, or NULL. */
    bool can_lead;                  /* The stage before can keep time for the head. */
    bool needs_order, is_foreign, keeps_key;
    bool ignores_cut;

    /* The expression of time that a step follows by itself, even after a hop; or NULL. */
    const char *own_time;
};

struct units {
    struct unit *list;
    size_t count;
    bool ends_with_cut;
};

struct units units_of(const struct pipeline *pipeline, struct arena *arena);

bool unit_only_filters(const struct unit *unit);
const struct operation *unit_last(const struct unit *unit);

#endif
