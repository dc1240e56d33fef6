/* Sums up each key's events for each grain of time, and sends all that it has before each
 * watermark. A grain is so short that no window starts or ends within one. */
#include <stdalign.h>

#include "libcommon/base/base64.h"
#include "libcommon/io/control.h"
#include "libcommon/json/walk.h"
#include "mql/aggregate/saving.h"
#include "mql/hop/sender.h"

enum {
    MOST_GROUPS = 1 << 16,
    MOST_DISTINCT = 1 << 18,
    MOST_BYTES = 4 << 20,
    HOLD_ON_THE_CLOCK_MS = 20, /* Such a window goes by when the receiver hears. */
};

struct group {
    int64_t time, count;
    struct text keys; /* A JSON array, as the first event spelled them. */
    alignas(max_align_t) char block[];
};

struct combiner {
    struct sender sender;
    struct window *window;
    struct table groups; /* By time and key. */
    struct arena spellings;
    struct buffer name, saved, base64;
    struct value *keys;
    int64_t holding_since;
};

static void send_group(struct combiner *self, const struct group *group) {
    struct value none;
    struct walk walk = walk_start(value_of_json(group->keys));
    for (struct value *key = self->keys; walk_next(&walk, &none, key);)
        key++;
    buffer_reset(&self->saved);
    save_text(&self->saved, group->keys);
    summary_save(&self->window->spec.summary, group->block, &self->saved);
    buffer_reset(&self->base64);
    base64_write(&self->base64, buffer_text(&self->saved));
    control_write(
        sender_start_record(&self->sender, self->keys),
        (struct control){CONTROL_PARTIAL, {group->time, group->count}, buffer_text(&self->base64)});
    chain_end_row(self->sender.step.stage->chain);
}

static void empty(struct combiner *self, bool send) {
    for (struct group *group = table_first(&self->groups); group; group = table_next(group)) {
        if (send)
            send_group(self, group);
        summary_clear(&self->window->spec.summary, group->block);
    }
    table_free(&self->groups);
    arena_reset(&self->spellings);
}

static struct group *add_group(struct combiner *self, const struct arrival *arrival, int64_t time) {
    if (self->groups.count == 0)
        self->holding_since = self->sender.step.stage->chain->clock;
    struct group *group = table_insert(&self->groups, buffer_text(&self->name));
    self->name.length = 0;
    buffer_append_byte(&self->name, '[');
    for (uint32_t i = 0; i < self->sender.step.key_count; i++) {
        buffer_append(&self->name, ",", i > 0);
        value_write(&self->name, arrival->keys[i]);
    }
    buffer_append_byte(&self->name, ']');
    group->time = time;
    group->keys = arena_copy(&self->spellings, buffer_text(&self->name));
    return group;
}

static struct group *group_of(struct combiner *self, const struct arrival *arrival) {
    const int64_t time =
        self->sender.step.timeline.by_events ? time_floor(arrival->time, self->sender.grain) : 0;
    self->name.length = 0;
    buffer_append(&self->name, &time, sizeof time);
    buffer_append_text(&self->name, arrival->key);
    struct group *group = table_find(&self->groups, buffer_text(&self->name));
    return group ? group : add_group(self, arrival, time);
}

/* Lateness is judged here, where there is still an event for --rejects to keep. */
static bool is_late(const struct combiner *self, int64_t time) {
    const struct timeline *timeline = &self->sender.step.timeline;
    if (!timeline->by_events || time >= timeline->settled)
        return false;
    const int64_t start = window_first_start(self->window, time);
    return start <= time && start + self->window->spec.shape.length <= timeline->settled;
}

static struct value take(struct step *step, const struct arrival *arrival) {
    struct combiner *self = (struct combiner *)step;
    struct window *window = self->window;
    const bool late = is_late(self, arrival->time);
    if (late)
        stage_lose(step->stage, LOSS_LATE, step->too_late);
    if (late && window_first_start(window, step->timeline.settled) > arrival->time)
        return NULL_VALUE;
    struct group *group = group_of(self, arrival);
    group->count += !late;
    window_add(window, group->block, arrival);
    const struct budget *budget = &window->step.budget;
    if (self->groups.count >= MOST_GROUPS || budget->distinct.used >= MOST_DISTINCT ||
        budget->bytes.used >= MOST_BYTES)
        empty(self, true);
    return NULL_VALUE;
}

static void finish(struct step *step) {
    empty((struct combiner *)step, true);
    sender_tell_time((struct sender *)step);
}

/* What a sender holds when it stands aside would be late by the time that it woke. */
static int64_t tick(struct step *step, struct moment moment) {
    struct combiner *self = (struct combiner *)step;
    const bool timed = self->window->spec.shape.kind == WINDOW_TIME;
    const int64_t left = self->holding_since + HOLD_ON_THE_CLOCK_MS - moment.clock;
    if (sender_has_news(&self->sender))
        finish(step);
    else if (timed && (step->timeline.by_events ? sender_is_about_to_idle(&self->sender, moment)
                                                : left <= 0))
        empty(self, true);
    const bool holds_on_clock = timed && !step->timeline.by_events && self->groups.count > 0;
    return holds_on_clock ? left : sender_rest(&self->sender, moment);
}

static void release(struct step *step) {
    struct combiner *self = (struct combiner *)step;
    empty(self, false);
    arena_free(&self->spellings);
    buffer_free(&self->sender.spare);
    buffer_free(&self->name);
    buffer_free(&self->saved);
    buffer_free(&self->base64);
}

struct step *combiner_new(struct chain *chain, struct window *replaced, uint32_t route_keys) {
    static const struct step_type type = {"combine", take, .tick = tick, .finish = finish,
                                          .release = release};
    const uint32_t key_count = replaced->step.key_count;
    struct combiner *self =
        sender_new(chain, &type, sizeof *self, &replaced->step, key_count, route_keys);
    self->window = replaced;
    self->groups = table_new(sizeof(struct group) + replaced->spec.summary.size);
    self->keys = arena_alloc(&chain->arena, (key_count + 1) * sizeof *self->keys);
    return &self->sender.step;
}
