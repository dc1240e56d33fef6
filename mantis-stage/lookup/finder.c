#include "mantis-stage/lookup/finder.h"

#include "libcommon/cli/report.h"
#include "libcommon/io/stamp.h"
#include "mql/chain/watch.h"

enum { LOOK_EVERY_MS = 250, DOUBT_AFTER_MS = 5000 };

struct finder {
    struct step step;
    struct table_file file;
    struct run *run;
    struct directory directory;
    struct buffer key, row;

    bool has_started, can_change;
    struct stamp tried, seen;
    int64_t looked_at;

    bool has_matched, has_doubted;
    int64_t first_miss_at; /* 0 if there has been none. */
    struct error missed;   /* The key that it was of. */
};

static void adopt(struct finder *self, struct directory *fresh) {
    directory_free(&self->directory);
    self->directory = *fresh;
    *fresh = directory_new();
    watches_excuse(self->step.stage, &self->directory.headings);
}

static void start(struct finder *self) {
    struct directory first = directory_new();
    struct error err;
    self->has_started = true;
    self->tried = self->seen = stamp_at(self->file.path);
    self->can_change = self->tried.inode != 0;
    if (table_file_read(&self->file, &first, &err) == 0) {
        adopt(self, &first);
    } else {
        error_prefix(&err, "lookup");
        run_fail(self->run, &err);
        self->step.stage->chain->halted = true;
    }
    directory_free(&first);
}

/* If it has changed while it was read, a later look will find that. */
static void reload(struct finder *self) {
    struct directory fresh = directory_new();
    struct error err;
    self->tried = self->seen;
    const int status = self->seen.inode ? table_file_read(&self->file, &fresh, &err)
                                        : error_set(&err, "%s is gone", self->file.path);
    const bool is_current = stamp_equals(self->tried, stamp_at(self->file.path));
    if (is_current && status < 0) {
        report("lookup: %s; the old table stays in use", err.message);
    } else if (is_current) {
        adopt(self, &fresh);
        report("lookup: read %s again; rows: %zu", self->file.path, self->directory.row_count);
    }
    directory_free(&fresh);
}

/* Half of a CSV file is still CSV, so one that is being written is left until it is still, or
 * until it is plain that whole files are being put in its place. */
static void look_at_file(struct finder *self) {
    const struct stamp before = self->seen;
    self->seen = stamp_at(self->file.path);
    const bool is_replaced_again =
        !stamp_equals(before, self->tried) && before.inode && before.inode != self->seen.inode;
    if ((stamp_equals(self->seen, before) || is_replaced_again) &&
        !stamp_equals(self->seen, self->tried))
        reload(self);
}

static void doubt(struct step *step) {
    struct finder *self = (struct finder *)step;
    if (self->has_matched || self->has_doubted || !self->first_miss_at)
        return;
    self->has_doubted = true;
    report("lookup: no event has matched a row of %s; the first had the key %s, and the first row "
           "has %s",
           self->file.path, self->missed.message,
           key_for_message(directory_first_key(&self->directory), &(struct error){0}));
}

/* After a link only aggregates may come, and then the table is not needed. */
static int64_t tick(struct step *step, struct moment moment) {
    struct finder *self = (struct finder *)step;
    if (!self->has_started && !step->stage->chain->led)
        start(self);
    if (moment.clock - self->first_miss_at >= DOUBT_AFTER_MS)
        doubt(step);
    if (!self->can_change)
        return NEVER;
    if (clock_steady_ms() - self->looked_at >= LOOK_EVERY_MS) {
        look_at_file(self);
        self->looked_at = clock_steady_ms();
    }
    return self->looked_at + LOOK_EVERY_MS - clock_steady_ms();
}

static bool find(struct finder *self, const struct value *values) {
    bool has_number = false;
    for (uint32_t i = 0; i < self->file.key_count; i++) {
        if (value_is_null(values[i]))
            return false;
        has_number |= value_is_number(values[i]);
        directory_extend_key(&self->key, values[i], i == 0);
    }
    if (directory_find(&self->directory, buffer_text(&self->key), has_number, &self->row))
        return true;
    if (!self->first_miss_at) {
        self->first_miss_at = self->step.stage->chain->clock;
        key_for_message(buffer_text(&self->key), &self->missed);
    }
    return false;
}

static struct value take(struct step *step, const struct arrival *arrival) {
    struct finder *self = (struct finder *)step;
    if (!self->has_started)
        start(self);
    self->row.length = 0;
    if (step->stage->chain->halted || !find(self, arrival->values))
        return NULL_VALUE;
    self->has_matched = true;
    return self->row.length > strlen("{}") ? value_of_json(buffer_text(&self->row)) : NULL_VALUE;
}

static void release(struct step *step) {
    struct finder *self = (struct finder *)step;
    directory_free(&self->directory);
    buffer_free(&self->key);
    buffer_free(&self->row);
}

struct step *row_finder_new(struct chain *chain, struct table_file file, struct run *run) {
    static const struct step_type type = {"lookup", take, .tick = tick, .finish = doubt,
                                          .release = release};
    struct finder *self = step_new(chain, &type, sizeof *self, 0, NULL, 0);
    self->step.traits.is_plumbing = true;
    self->file = file;
    self->run = run;
    self->directory = directory_new();
    return &self->step;
}
