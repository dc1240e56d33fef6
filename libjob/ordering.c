/* Keeps the invariant: a job gives the same events as its pipeline does by hand.
 *
 * Merging the streams of several workers scrambles them. Going from the last stage to the first,
 * this finds what each needs of the order of its input, and leaves a stage one worker where more
 * could not give it that. */
#include "libjob/planner.h"

/* Each names the operator that has the need, or is NULL. */
struct needs {
    const char *order; /* Every event in its place, */
    const char *key;   /* or at least every event of each value of this key. */

    const char *unspread; /* Events may be parted by key, but not at random. */
    const char *cure;     /* How to say that it does not mind. */

    /* Each worker must get its events in their first order, or some would seem late. */
    const char *timely;
    bool by_bounds; /* The time is that of an earlier window's rows. */
};

static const char *name_of(const struct operation *operation) {
    return operation->words.items[0];
}

static void narrow(struct job_stage *stage, int64_t most, const char *who, const char *why,
                   struct arena *arena) {
    if (stage->sizing.workers[1] <= most)
        return;
    stage->sizing.workers[1] = most;
    stage->sizing.workers[0] = stage->sizing.workers[0] < most ? stage->sizing.workers[0] : most;
    strings_add(arena, &stage->notes,
                arena_printf(arena, "it has %s, since a later %s %s",
                             most == 1 ? "one worker" : "no more workers than the next", who, why)
                    .data);
}

static void need_time(struct needs *needs, const struct operation *who, const char *time) {
    const bool by_bounds = strcmp(time, "window_start") == 0 || strcmp(time, "window_end") == 0;
    needs->by_bounds = by_bounds && (!needs->timely || needs->by_bounds);
    needs->timely = name_of(who);
}

static bool is_same_key(const char *a, const char *b) {
    return a && b && text_equals(text_trim(text_of(a)), text_trim(text_of(b)));
}

static bool keeps_keys_in_order(const struct job_stage *stage, const char *key) {
    bool keeps = stage->routing == ROUTING_KEY && is_same_key(stage->key, key);
    for (size_t i = 0; i < stage->unit_count; i++)
        keeps &= stage->units[i].keeps_key;
    return keeps;
}

/* Makes a stage give what the next one needs. */
static void satisfy(struct job_stage *stage, struct job_stage *next, const struct needs *needs,
                    struct arena *arena) {
    if (needs->order && !keeps_keys_in_order(stage, needs->key))
        narrow(stage, 1, needs->order, "depends on the order of events", arena);
    if (needs->unspread && stage->routing != ROUTING_KEY)
        narrow(stage, 1, needs->unspread,
               arena_printf(arena, "may depend on the order of events; %s", needs->cure).data,
               arena);
    if (needs->unspread && !stage_is_single(stage))
        strings_add(
            arena, &stage->notes,
            arena_printf(arena, "a later %s gets different keys in no fixed order", needs->unspread)
                .data);
    if (!needs->timely)
        return;
    const bool spreads = next->routing == ROUTING_SPREAD;
    narrow(stage, spreads ? next->sizing.workers[0] : 1, needs->timely,
           "would find events late if their streams were merged before it took their time", arena);
    if (spreads && !stage_is_single(stage))
        next->routing = ROUTING_IN_ORDER;
}

/* Works out what must go into a unit, from what must come out. */
static void pass_back(struct needs *needs, const struct unit *unit, bool led) {
    const struct operation *last = unit_last(unit);
    if (last->one_row)
        *needs = (struct needs){0};
    if (last->by_window && needs->by_bounds)
        needs->timely = NULL;
    if (last->by_window && unit->key_by && unit->keeps_key &&
        is_same_key(unit->key_by->key, needs->key))
        needs->order = needs->key = NULL;
    if (unit->split != SPLIT_ANYHOW || !unit_only_filters(unit))
        needs->key = unit->key_by && unit->keeps_key && is_same_key(unit->key_by->key, needs->key)
                         ? needs->key
                         : NULL;
    if (unit->needs_order && unit->is_foreign && !unit->key_by) {
        needs->unspread = name_of(unit->head);
        needs->cure = "if it takes each line on its own, give --stateless";
    } else if (unit->needs_order) {
        const bool by_key_alone =
            unit->key_by && !unit->own_time && !unit->head->timed && (!needs->order || needs->key);
        needs->key = by_key_alone ? unit->key_by->key : NULL;
        needs->order = name_of(unit->head);
    }
    if (unit->own_time)
        need_time(needs, last, unit->own_time);
    if (unit->head && unit->head->timed && !led)
        need_time(needs, unit->head, unit->head->time);
}

void plan_keep_order(struct job_plan *plan, const struct pipeline *pipeline, struct arena *arena) {
    struct needs needs = {0};
    if (pipeline->programs[pipeline->count - 1]->wraps_foreign)
        needs = (struct needs){.unspread = "program",
                               .cure = "if it does not, run it with mantis-sink exec"};
    for (size_t i = plan->count; i-- > 0;) {
        struct job_stage *stage = &plan->stages[i], *next = i + 1 < plan->count ? stage + 1 : NULL;
        if (stage->routing == ROUTING_BROADCAST) { /* Such a job is outside the invariant. */
            needs = (struct needs){0};
            continue;
        }
        if (next)
            satisfy(stage, next, &needs, arena);
        if (next && next->starts_with_hop && next->units->can_lead && next->units->head->timed)
            need_time(&needs, next->units->head, next->units->head->time);
        for (size_t j = stage->unit_count; j-- > 0;)
            pass_back(&needs, &stage->units[j],
                      j == 0 && stage->starts_with_hop && stage->units->can_lead);
    }
}
