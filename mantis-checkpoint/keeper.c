#include "mantis-checkpoint/keeper.h"

#include "libcommon/cli/report.h"
#include "libcommon/time/clock.h"
#include "libjob/keeping.h"

enum { TRY_AGAIN_MS = 200, PATIENCE_AT_END_MS = 10000 };

/* One epoch, once it has resumed. Only one checkpoint is ever under way. */
struct watch {
    struct keeper *keeper;
    struct members *members;

    /* Numbers of checkpoints. */
    int64_t published; /* Its manifest has been seen, */
    int64_t complete;  /* and after that no later epoch was. */
    bool has_stored_last, has_published_last, is_abandoned;

    /* By the steady clock. */
    int64_t barrier_due, waiting_since, look_due;
    int64_t troubled_since, warned_at;
};

int keeper_look(struct keeper *keeper, struct catalog *catalog, bool with_parts,
                struct arena *arena, struct error *err) {
    if (catalog_read(catalog, keeper->place, with_parts, arena, err) < 0)
        return -1;
    if (catalog_newest_epoch(catalog) <= keeper->config->epoch)
        return 0;
    error_set(err, "a later run of the job has taken over %s, so this one stops",
              keeper->place->name);
    run_refuse(keeper->run, err);
    return -1;
}

static void tell_source(const struct watch *self, enum note_kind kind, int64_t number, bool holds) {
    if (self->members->source >= 0)
        note_send(self->members->source, (struct note){kind, .barrier = {number, .holds = holds}},
                  -1);
}

static void start_waiting(struct watch *self) {
    self->look_due = self->waiting_since = clock_steady_ms();
}

static void call_for_barrier(struct watch *self, bool holds) {
    tell_source(self, NOTE_BARRIER, self->complete + 1, holds);
    self->barrier_due = NEVER;
}

static void abandon(struct watch *self) {
    self->is_abandoned = true;
    tell_source(self, NOTE_ABANDONED, 0, false);
}

static int store(struct watch *self, struct arena *arena, struct error *err) {
    const struct keeper_config *config = self->keeper->config;
    struct members *members = self->members;
    while (!self->has_stored_last && members_have_part(members)) {
        const struct entry part = {ENTRY_PART,
                                   {config->epoch, members->number},
                                   config->seat.stage,
                                   config->seat.index,
                                   .is_last = members_have_last_part(members)};
        int *deposits;
        const size_t count = members_deposits(members, arena, &deposits);
        if (part_put(self->keeper->place, part, deposits, count, err) < 0)
            return -1;
        self->has_stored_last = part.is_last;
        members_start_next(members);
        start_waiting(self);
    }
    return 0;
}

/* Several may say so at once, and only one can give the draft its name. */
static int announce_quitting(struct watch *self, struct arena *arena, struct error *err) {
    const struct entry quit = {ENTRY_QUIT, .id = {.epoch = self->keeper->config->epoch}};
    struct catalog catalog;
    if (record_put(self->keeper->place, quit, json_object(), err) == 0)
        return 0;
    const bool is_known = catalog_read(&catalog, self->keeper->place, false, arena, err) == 0 &&
                          catalog_find(&catalog, ENTRY_QUIT, quit.id);
    return is_known ? 0 : -1;
}

static bool awaits_manifest(const struct watch *self) {
    const int64_t stored = self->members->number - 1;
    if (self->is_abandoned || self->has_published_last)
        return self->published > self->complete;
    if (self->keeper->is_recorder)
        return self->has_stored_last || stored > self->complete;
    return self->members->source >= 0 && stored > self->complete;
}

/* The interval runs from the end of one checkpoint, which all the sources see at about one time. */
static void note_completion(struct watch *self, const struct catalog *catalog) {
    self->complete = self->published;
    tell_source(self, NOTE_COMPLETE, self->complete, false);
    start_waiting(self);
    self->barrier_due = time_after(self->waiting_since, self->keeper->config->every_ms);
    if (self->keeper->is_recorder)
        recorder_sweep(self->keeper, catalog);
}

static int look(struct watch *self, struct arena *arena, struct error *err) {
    struct keeper *keeper = self->keeper;
    const struct checkpoint_id own = {.epoch = keeper->config->epoch};
    struct catalog catalog;
    if (keeper_look(keeper, &catalog, keeper->is_recorder, arena, err) < 0)
        return -1;
    if (self->published > self->complete) {
        note_completion(self, &catalog);
        return 0;
    }
    self->published = time_max(self->published, catalog_newest_number(&catalog, own.epoch));
    if (keeper->is_recorder && self->published == self->complete) {
        const enum publishing outcome =
            recorder_publish(keeper, &catalog, self->complete + 1, arena, err);
        if (outcome == PUBLISHING_FAILED)
            return -1;
        self->published += outcome != PARTS_ARE_MISSING;
        self->has_published_last = outcome == PUBLISHED_THE_LAST;
    }
    if (self->published > self->complete)
        return 0;
    if (catalog_find(&catalog, ENTRY_QUIT, own))
        abandon(self);
    const int64_t now = clock_steady_ms();
    self->look_due = now + place_pause_ms(keeper->place, now - self->waiting_since);
    return 0;
}

static int work(struct watch *self, struct error *err) {
    struct arena arena = {0};
    int status = store(self, &arena, err);
    if (self->members->has_quit && !self->is_abandoned) {
        abandon(self);
        status = announce_quitting(self, &arena, err);
    }
    while (status == 0 && awaits_manifest(self) && clock_steady_ms() >= self->look_due)
        status = look(self, &arena, err);
    arena_free(&arena);
    return status;
}

/* While the stream flows, a place that is full or out of reach only delays the checkpoint. */
static void take_trouble(struct watch *self, struct error *err) {
    const int64_t now = clock_steady_ms();
    self->troubled_since = time_min(self->troubled_since, now);
    self->look_due = now + TRY_AGAIN_MS;
    if (members_have_left(self->members) && now - self->troubled_since >= PATIENCE_AT_END_MS) {
        error_prefix(err, "the last checkpoint cannot be taken");
        run_fail(self->keeper->run, err);
    } else if (!self->keeper->run->halted && report_is_due(&self->warned_at)) {
        report("warning: checkpoints are held up: %s; trying again", err->message);
    }
}

static void take_turn(struct watch *self) {
    struct error err;
    if (self->troubled_since != NEVER && clock_steady_ms() < self->look_due)
        return;
    if (work(self, &err) < 0) {
        take_trouble(self, &err);
    } else if (self->troubled_since != NEVER) {
        report("checkpoints go on");
        self->troubled_since = NEVER;
    }
}

static void answer(struct watch *self, int socket) {
    struct arena arena = {0};
    struct catalog catalog;
    struct error err;
    if (keeper_look(self->keeper, &catalog, false, &arena, &err) < 0)
        run_fail(self->keeper->run, &err);
    else
        note_send(socket, (struct note){.kind = NOTE_CURRENT}, -1);
    arena_free(&arena);
}

static void listen_to_members(struct watch *self) {
    struct members *members = self->members;
    const bool is_busy = awaits_manifest(self) || self->troubled_since != NEVER;
    const int64_t due = time_min(self->barrier_due, is_busy ? self->look_due : NEVER);
    if (poll(members->sockets, members->count, poll_timeout(due - clock_steady_ms())) <= 0)
        return;
    for (size_t i = 0; i < members->count; i++)
        if (members->sockets[i].revents && members_hear(members, i) == NOTE_ASK)
            answer(self, members->sockets[i].fd);
}

static bool is_done(const struct watch *self) {
    if (self->keeper->run->halted || self->members->connected > 0)
        return self->keeper->run->halted;
    return self->members->has_lost_one || self->is_abandoned ||
           (self->has_stored_last && !awaits_manifest(self));
}

static void keep_watch(struct keeper *keeper, int64_t resumed_from, bool holds) {
    struct watch self = {keeper, &keeper->members, .published = resumed_from,
                         .complete = resumed_from, .troubled_since = NEVER};
    keeper->members.number = resumed_from + 1;
    call_for_barrier(&self, holds);
    while (!is_done(&self)) {
        listen_to_members(&self);
        take_turn(&self);
        if (clock_steady_ms() >= self.barrier_due)
            call_for_barrier(&self, false);
    }
}

static int read_job(struct keeper *keeper, struct error *err) {
    const struct keeper_config *config = keeper->config;
    if (config->job)
        keeper->job = message_keep(keeper->arena, message_parse(text_of(config->job), err));
    if (!shape_is_sound(keeper->job) || config->epoch == OPTION_UNSET ||
        config->seat.index >= shape_workers(keeper->job, config->seat.stage))
        return error_set(err,
                         "keep is for whoever starts a worker, and needs --epoch and its --job");
    keeper->is_recorder =
        config->seat.stage == shape_stages(keeper->job) && config->seat.index == 0;
    return 0;
}

void keeper_run(struct run *run, struct place *place, const struct keeper_config *config,
                struct arena *arena) {
    struct keeper keeper = {run, place, arena, .config = config};
    struct error err;
    bool holds;
    if (read_job(&keeper, &err) < 0) {
        run_misuse(run, &err);
        return;
    }
    if (!members_meet(&keeper.members, KEEPER_FD, (size_t)config->processes, arena))
        run_lose_upstream(run);
    const int64_t resumed_from = run->halted ? -1 : keeper_resume(&keeper, &holds);
    if (resumed_from >= 0)
        keep_watch(&keeper, resumed_from, holds);
    members_close(&keeper.members);
}
