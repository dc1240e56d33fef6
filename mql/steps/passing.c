/* Steps that keep a little for each key, and let the event go on. */
#include <stdalign.h>

#include "libcommon/json/number.h"
#include "mql/chain/keys.h"
#include "mql/steps/steps.h"

struct passing {
    struct step step;
    struct table keys; /* Of struct record. */
    struct summary summary;
    struct buffer text;
    union {
        struct {
            int64_t limit;
            bool per_window;
        };
        double per_second;
        struct anomaly_clause anomaly;
    };
};

struct rate {
    int64_t second, count;
};

struct record {
    struct aging_key key;
    union {
        struct {
            int64_t count;
            double estimate;
        };
        struct {
            struct rate current, ahead; /* Events that leap ahead are counted apart. */
        };
    };
    alignas(max_align_t) char block[]; /* Of the summary. */
};

static struct passing *passing_new(struct chain *chain, const struct step_type *type,
                                   uint32_t key_count, const struct timing *timing,
                                   struct summary summary) {
    struct passing *self = step_new(chain, type, sizeof *self, key_count, timing, 0);
    self->step.timeline.late = 0; /* Nothing here waits for stragglers. */
    self->keys = table_new(sizeof(struct record) + summary.size);
    self->summary = summary;
    return self;
}

static void forget(struct passing *self, struct record *record) {
    summary_clear(&self->summary, record->block);
    key_remove(&self->step, &self->keys, record);
}

static void expire(struct step *step) {
    struct passing *self = (struct passing *)step;
    for (struct record *record; (record = aging_key_expired(step, &self->keys));) {
        forget(self, record);
        step->stage->chain->expired++;
    }
}

static void forget_all(struct step *step) {
    struct passing *self = (struct passing *)step;
    for (struct record *record; (record = table_first(&self->keys));)
        forget(self, record);
    table_free(&self->keys);
    buffer_free(&self->text);
}

static struct value take_limited(struct step *step, const struct arrival *arrival) {
    struct passing *self = (struct passing *)step;
    struct record *record = key_find_or_add(step, &self->keys, arrival);
    if (!record || record->count == self->limit)
        return value_of_bool(false);
    if (++record->count == self->limit && !self->per_window && step->key_count == 0)
        step->stage->chain->satisfied = true;
    return value_of_bool(true);
}

struct step *limit_new(struct chain *chain, uint32_t key_count, int64_t limit, bool per_window) {
    static const struct step_type type = {"limit", take_limited, .end_window = forget_all,
                                          .release = forget_all};
    struct passing *self = passing_new(chain, &type, key_count, NULL, (struct summary){0});
    self->limit = limit;
    self->per_window = per_window;
    chain->satisfied |= limit == 0;
    return &self->step;
}

static struct value take_throttled(struct step *step, const struct arrival *arrival) {
    struct passing *self = (struct passing *)step;
    struct record *record = aging_key_use(step, &self->keys, arrival);
    if (!record)
        return value_of_bool(false);
    const struct timeline *timeline = &step->timeline;
    const int64_t origin = timeline->by_events ? 0 : step->stage->chain->started_at;
    const int64_t second = time_floor(time_max(timeline->now, arrival->time) - origin, 1000);
    struct rate *rate = arrival->time > timeline->now ? &record->ahead : &record->current;
    if (second != rate->second || rate->count == 0)
        *rate = second == record->ahead.second ? record->ahead : (struct rate){second, 0};
    return value_of_bool((double)++rate->count <= self->per_second);
}

struct step *throttle_new(struct chain *chain, uint32_t key_count, const struct timing *timing,
                          double per_second) {
    static const struct step_type type = {"sample_rps", take_throttled, expire,
                                          .release = forget_all};
    struct passing *self = passing_new(chain, &type, key_count, timing, (struct summary){0});
    self->per_second = per_second;
    self->step.traits.minds_each_moment = true;
    return &self->step;
}

static struct value take_judged(struct step *step, const struct arrival *arrival) {
    struct passing *self = (struct passing *)step;
    struct record *record = aging_key_use(step, &self->keys, arrival);
    if (!record || value_is_null(arrival->values[0]))
        return value_of_bool(false);
    const double value = number_real(arrival->values[0]);
    if (record->count++ == 0)
        record->estimate = value;
    else
        record->estimate += record->estimate < value ? self->anomaly.step : -self->anomaly.step;
    return value_of_bool(self->anomaly.factor * record->estimate < value);
}

struct step *anomaly_new(struct chain *chain, uint32_t key_count, struct anomaly_clause clause) {
    static const struct step_type type = {"anomaly", take_judged, .release = forget_all};
    struct passing *self = passing_new(chain, &type, key_count, NULL, (struct summary){0});
    self->anomaly = clause;
    return &self->step;
}

static struct value take_running(struct step *step, const struct arrival *arrival) {
    struct passing *self = (struct passing *)step;
    struct record *record = aging_key_use(step, &self->keys, arrival);
    struct value result = MISSING_VALUE;
    if (record && step_allows(step, summary_add(&self->summary, record->block, arrival->values,
                                                (uint64_t)++record->count)))
        summary_results(&self->summary, record->block, &result, &self->text);
    return result;
}

struct step *running_new(struct chain *chain, uint32_t key_count, const struct timing *timing,
                         struct summary summary) {
    static const struct step_type type = {"running", take_running, expire, .release = forget_all};
    return &passing_new(chain, &type, key_count, timing, summary)->step;
}

static struct value hand_over(struct step *step, const struct arrival *arrival) {
    stage_feed(step->stage->next, value_span(arrival->values[0]), arrival->values + 1);
    return NULL_VALUE;
}

struct step *handover_new(struct chain *chain) {
    static const struct step_type type = {.name = "hand_over", .take = hand_over};
    struct step *step = step_new(chain, &type, sizeof *step, 0, NULL, 0);
    step->traits.is_plumbing = true;
    return step;
}
