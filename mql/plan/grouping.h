/* Plans a window and its aggregates: what MQL, reduce and fold have in common.
 *
 * An expression such as round(sum(x) / count(*)) straddles the window. Its aggregates' arguments
 * are computed before, for each event, and the rest of it after, for each row. So the tree is
 * lifted: each part that the window works out is replaced by the given that will hold it. */
#ifndef MQL_PLAN_GROUPING_H
#define MQL_PLAN_GROUPING_H

#include "mql/plan/plan.h"
#include "mql/window/window.h"

struct grouping {
    struct plan *plan;
    struct window_spec spec;
    struct registers keys, inputs;
    struct table *givens;  /* From a tree's fingerprint to the index of the given that holds it. */
    struct table *states;  /* From what a state is made of to the first result that has it. */
    struct table *numbers; /* From an argument's fingerprint to its register, as a number. */
    struct node **lifted;  /* Their values are such indexes, until the window is planned. */
    size_t lifted_count;
    const struct timeline *leader; /* See struct step. */

    /* Once it is. */
    struct window *window;
    const reg *given;
};

/* Starts with the plan's own keys. */
struct grouping grouping_start(struct plan *plan, struct window_shape shape,
                               const struct timing *timing);

/* All keys come before any aggregate. `meaning` is the tree that the value is of, or NULL. */
void grouping_add_key(struct grouping *grouping, const struct node *meaning, reg value);

/* Returns the index of its given. */
uint32_t grouping_add(struct grouping *grouping, struct aggregate aggregate,
                      struct registers inputs);

enum lifting {
    LIFT_ITEM,  /* A select item: a property outside any aggregate is its first value. */
    LIFT_CALLS, /* Only aggregates and the window's bounds; properties are left for later. */
};
const struct node *grouping_lift(struct grouping *grouping, const struct node *node,
                                 enum lifting lifting);

struct items grouping_lift_items(struct grouping *grouping, struct items items,
                                 enum lifting lifting);

/* Calls the window, and starts the stage after it, whose rows have no columns yet. */
void grouping_close(struct grouping *grouping);

/* Starts a stage whose rows are the elements of one of the results. Its givens are
 * the window's up to the keys, and so in the same registers. */
void grouping_unlist(const struct grouping *grouping, uint32_t result);

/* Adds a time window's start and end, and the column that any row ends with. */
void grouping_write_bounds(const struct grouping *grouping);
void grouping_write_partial(const struct grouping *grouping);

/* Adds the items, and then the column that any row ends with. */
void grouping_write_items(const struct grouping *grouping, struct items lifted);

bool is_aggregate_call(const struct node *node);
bool needs_window(const struct node *node); /* That, or one of the window's bounds. */

#endif
