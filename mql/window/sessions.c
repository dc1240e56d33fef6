/* Windows that last as long as a key's events keep coming. Each open session is a slice. */
#include "libcommon/base/agenda.h"
#include "libcommon/base/alloc.h"
#include "mql/chain/keys.h"
#include "mql/window/slices.h"

struct visitor {
    struct key key;
    struct appointment closing;
    struct slices open;
    int64_t closed_until; /* The end of its last closed session. */
};

struct sessions {
    struct window window;
    struct table keys;
    struct agenda agenda;
};

static int64_t gap_of(const struct sessions *self) {
    return self->window.spec.shape.length;
}

static int64_t end_of(const struct sessions *self, const struct slice *session) {
    return session->newest + gap_of(self);
}

static void forget(struct sessions *self, struct visitor *key) {
    slices_free(&self->window, &key->open);
    agenda_cancel(&self->agenda, &key->closing);
    key_remove(&self->window.step, &self->keys, key);
}

/* A key is kept for one gap more, while an event that belonged in its last session could still pass
 * for the start of a new one. */
static void schedule(struct sessions *self, struct visitor *key) {
    const int64_t due =
        key->open.count ? end_of(self, key->open.all[0]) : key->closed_until + gap_of(self);
    agenda_set(&self->agenda, &key->closing, due);
    step_due_by(&self->window.step, due);
}

static void merge_with_next(struct sessions *self, struct slices *open, uint32_t index) {
    if (index + 1 == open->count || end_of(self, open->all[index]) <= open->all[index + 1]->start)
        return;
    struct slice *next = open->all[index + 1];
    summary_merge(&self->window.spec.summary, next->block, open->all[index]->block);
    next->start = open->all[index]->start;
    slices_remove(&self->window, open, index);
}

static bool joins_open(const struct sessions *self, const struct visitor *key, int64_t time) {
    return key && key->open.count > 0 && time + gap_of(self) > key->open.all[0]->start;
}

static bool is_late(const struct sessions *self, const struct visitor *key, int64_t time) {
    if (key && time < key->closed_until)
        return true;
    return time + gap_of(self) <= self->window.step.timeline.settled &&
           !joins_open(self, key, time);
}

static void add_to(struct sessions *self, struct slices *open, const struct arrival *arrival) {
    uint32_t index = slices_up_to(open, arrival->time);
    if (index > 0 && arrival->time < end_of(self, open->all[index - 1]))
        index--;
    else if (!slices_insert(&self->window, open, index, arrival->time))
        return;
    slice_add(&self->window, open->all[index], arrival);
    merge_with_next(self, open, index);
}

static struct value take(struct step *step, const struct arrival *arrival) {
    struct sessions *self = (struct sessions *)step;
    struct visitor *key = table_find(&self->keys, arrival->key);
    if (is_late(self, key, arrival->time)) {
        stage_lose(step->stage, LOSS_LATE, step->too_late);
        return NULL_VALUE;
    }
    if (!key) {
        if (!(key = key_add(step, &self->keys, arrival)))
            return NULL_VALUE;
        key->closing.rank = self->window.arrivals;
        key->closed_until = NO_TIME;
    }
    add_to(self, &key->open, arrival);
    schedule(self, key);
    return NULL_VALUE;
}

static void close_oldest(struct sessions *self, struct visitor *key) {
    struct slice *session = key->open.all[0];
    key->closed_until = end_of(self, session);
    window_write(&self->window, (struct span){session->start, key->closed_until}, &self->keys, key,
                 session->block);
    slices_remove(&self->window, &key->open, 0);
    schedule(self, key);
}

static void close_until(struct sessions *self, int64_t time) {
    while ((self->window.step.due = agenda_next_due(&self->agenda)) <= time) {
        struct visitor *key = CONTAINER_OF(agenda_first(&self->agenda), struct visitor, closing);
        (key->open.count > 0 ? close_oldest : forget)(self, key);
    }
}

static void advance(struct step *step) {
    close_until((struct sessions *)step, step->timeline.settled);
}

static void finish(struct step *step) {
    close_until((struct sessions *)step, NEVER - 1);
}

static void release(struct step *step) {
    struct sessions *self = (struct sessions *)step;
    for (struct visitor *key; (key = table_first(&self->keys));)
        forget(self, key);
    table_free(&self->keys);
    agenda_free(&self->agenda);
}

struct window *sessions_new(struct chain *chain, const struct window_spec *spec) {
    static const struct step_type type = {"window", take, advance, .finish = finish,
                                          .release = release};
    struct sessions *self = window_base_new(chain, &type, sizeof *self, spec);
    self->keys = table_new(sizeof(struct visitor));
    return &self->window;
}
