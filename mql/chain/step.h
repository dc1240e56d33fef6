/* A step is the part of an operator that holds state. It sees events one at a time, in order. */
#ifndef MQL_CHAIN_STEP_H
#define MQL_CHAIN_STEP_H

#include "mql/aggregate/budget.h"
#include "mql/chain/chain.h"

/* An event, as a step sees it. */
struct arrival {
    int64_t time;
    struct text key;            /* The keys in canonical form. */
    const struct value *keys;   /* One for each of the step's. */
    const struct value *values; /* Whatever else the planner gave the step. */
};

/* All but `name` and `take` are optional. */
struct step_type {
    const char *name;
    /* What the result means is up to the step. Text in it lasts until the next call. */
    struct value (*take)(struct step *step, const struct arrival *arrival);

    /* Does all that is due by timeline.settled, and sets `due`. */
    void (*advance)(struct step *step);
    void (*end_window)(struct step *step); /* The window that it works within has closed. */
    void (*finish)(struct step *step);
    void (*release)(struct step *step);
};

/* The first member of each kind of step. */
struct step {
    const struct step_type *type;
    const char *description; /* For the listing. */
    struct stage *stage;     /* Which calls it. Rows of its own go to the stage after. */
    uint32_t key_count;
    struct timeline timeline;
    int64_t due; /* When it next has something to do. It may be set too early, never too late. */
    int64_t key_ttl;
    struct budget budget;
    const char *too_late; /* The cause to give. */
    struct buffer spare;
};

/* Makes a zeroed step of `size` bytes in the chain's last stage. `timing` may be NULL, for a step
 * that takes no notice of time. For `reach`, see struct timeline. */
void *step_new(struct chain *chain, const struct step_type *type, size_t size, uint32_t key_count,
               const struct timing *timing, int64_t reach);

/* Returns how long to wait before the next tick. */
int64_t step_tick(struct step *step, struct moment moment);

static inline void step_due_by(struct step *step, int64_t due) {
    step->due = time_min(step->due, due);
}

/* Counts the event in hand as dropped if there is a refusal, and returns whether there was none. */
static inline bool step_allows(struct step *step, const char *refusal) {
    if (refusal)
        stage_lose(step->stage, LOSS_DROPPED, refusal);
    return !refusal;
}

/* The detail of each is a step. */
extern const struct function step_function; /* ([time if it follows events,] keys..., values...) */
extern const struct function observe_function; /* (time, or null) */

#endif
