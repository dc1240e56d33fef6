#include <inttypes.h>
#include <math.h>

#include "libcommon/base/alloc.h"
#include "libcommon/json/walk.h"
#include "libcommon/net/master.h"
#include "libcommon/time/clock.h"
#include "mantis-source/bookmark.h"
#include "mantis-source/headway.h"
#include "mantis-source/sources.h"
#include "mantis-source/synthetic/requests.h"

enum {
    BATCH = 256, /* Events that share one reading of the clock, and one write. */
    MOST_ARREARS_MS = 1000,
};

struct config {
    int64_t rate; /* In thousandths of an event a second. */
    int64_t count, seed;
    const char *state;
};

static const struct option_spec options[] = {
    {"rate", OPT_DECIMAL, offsetof(struct config, rate), "N",
     .help = "make N events a second (default: as fast as they are read)", .least = 1},
    {"count", OPT_COUNT, offsetof(struct config, count), "N", .help = "stop after N events"},
    {"seed", OPT_COUNT, offsetof(struct config, seed), "N",
     .help = "make the same events each time, their ts apart"},
    {0},
};

struct pace {
    double interval_ms; /* 0 for no pace. */
    double next_at;

    /* Under an agent they are its lag, as a queue's would be. By hand, after a long stall the pace
     * starts afresh, rather than with a flood. */
    bool keeps_arrears;
};

/* Takes as many events as are due, up to `most`. */
static int64_t take_due(struct pace *pace, double now, int64_t most) {
    if (pace->interval_ms == 0)
        return most;
    if (!pace->keeps_arrears && now - pace->next_at > MOST_ARREARS_MS)
        pace->next_at = now;
    const double due =
        fmin(fmax(0, floor((now - pace->next_at) / pace->interval_ms) + 1), (double)most);
    pace->next_at += due * pace->interval_ms;
    return (int64_t)due;
}

/* Of all the events that are due, a worker makes only its share. */
static void note_lag(const struct errand *errand, const struct pace *pace, double now,
                     int64_t left) {
    const double workers = (double)errand->program->share[1];
    const double due = fmin((now - pace->next_at) / pace->interval_ms, (double)left);
    timesheet_note_lag(due / workers, due < (double)left ? 1 / pace->interval_ms / workers : 0);
}

struct position {
    struct random random;
    uint64_t made;
    struct headway given; /* By this worker, and by earlier ones that had got further. */
    struct arena arena;
};

static void write_given(const struct errand *errand, struct position *position,
                        struct buffer *json) {
    const int64_t *share = errand->program->share;
    headway_forget_below(&position->given, position->made);
    headway_add(&position->given,
                (struct stint){(uint64_t)share[0], (uint64_t)share[1], position->made},
                &position->arena);
    buffer_append_text(json, TEXT(",\"given\":"));
    headway_write(&position->given, json);
}

static void save(struct bookmark *bookmark, struct writer *writer, struct position *position) {
    struct buffer json = {0};
    buffer_printf(&json, "{\"random\":%" PRIu64 ",\"made\":%" PRIu64, position->random.state,
                  position->made);
    if (bookmark->post)
        write_given(bookmark->errand, position, &json);
    buffer_append_byte(&json, '}');
    if (writer_flush(writer))
        bookmark_save(bookmark, buffer_text(&json));
    buffer_free(&json);
}

/* Each worker makes every event and keeps its share, so that together they make what one would. */
static int64_t make(const struct errand *errand, struct position *position, int64_t count,
                    struct buffer *batch) {
    const int64_t ts = clock_wall_ms();
    int64_t kept = 0;
    batch->length = 0;
    for (int64_t i = 0; i < count; i++) {
        const size_t before = batch->length;
        request_write(batch, &position->random, ts);
        const uint64_t number = position->made++;
        if (errand_has_share_of(errand, number) && !headway_covers(&position->given, number))
            kept++;
        else
            batch->length = before;
    }
    return kept;
}

static void generate(struct errand *errand, struct bookmark *bookmark, struct position *position) {
    const struct config *config = errand->config;
    struct run *run = errand->run;
    struct writer *writer = &errand->writer;
    struct pace pace = {config->rate == OPTION_UNSET ? 0 : 1e6 / (double)config->rate,
                        .keeps_arrears = run->options.wired && master_own_job()};
    struct buffer batch = {0};
    if (bookmark->post && !run->halted)
        save(bookmark, writer, position);
    const int64_t started_at = clock_steady_ms();
    for (int64_t left =
             (config->count == OPTION_UNSET ? NEVER : config->count) - (int64_t)position->made;
         left > 0 && !run_must_stop(run);) {
        const double now = (double)(clock_steady_ms() - started_at);
        const int64_t count = take_due(&pace, now, time_min(left, BATCH));
        const int64_t kept = make(errand, position, count, &batch);
        left -= count;
        if (pace.interval_ms > 0)
            note_lag(errand, &pace, now, left);
        run->counters.in += kept;
        if (writer_put(writer, buffer_text(&batch), kept) && count == 0 && writer_flush(writer))
            run_wait(run, bookmark_news_fd(bookmark), (int64_t)ceil(pace.next_at - now));
        if (bookmark_is_due(bookmark))
            save(bookmark, writer, position);
    }
    save(bookmark, writer, position);
    buffer_free(&batch);
}

/* Of several, it goes on from the one that has made the fewest. */
static bool take_position(struct position *position, struct value saved, bool is_first) {
    uint64_t random, made;
    if (!json_get_natural(saved, "random", &random) || !json_get_natural(saved, "made", &made) ||
        made > INT64_MAX)
        return false;
    if (is_first || made < position->made) {
        position->random.state = random;
        position->made = made;
    }
    return headway_read(&position->given, json_get(saved, "given"), &position->arena);
}

static void run_synthetic(struct errand *errand) {
    const struct config *config = errand->config;
    struct position position = {
        .random = {config->seed == OPTION_UNSET ? random_seed() : (uint64_t)config->seed}};
    struct bookmark bookmark;
    const struct value saved = bookmark_open(&bookmark, errand, config->state);
    bool sound = value_is_null(saved) || take_position(&position, saved, true);
    for (size_t i = 0; i < bookmark_count_inherited(&bookmark); i++)
        sound &= take_position(&position, bookmark_inherited(&bookmark, i), i == 0);
    if (!sound)
        bookmark_refuse(&bookmark);
    generate(errand, &bookmark, &position);
    bookmark_close(&bookmark);
    writer_close(&errand->writer);
    arena_free(&position.arena);
}

static int check(struct errand *errand, struct error *err UNUSED) {
    const struct config *config = errand->config;
    errand->splits = !config->state;
    bookmark_plan(errand, config->state);
    errand->why_not = "it has --state";
    errand->replays = config->seed != OPTION_UNSET;
    errand->takes_share = !errand->replays && config->count == OPTION_UNSET;
    return 0;
}

const struct connector synthetic_source = {
    .name = "synthetic",
    .is_local = true,
    .summary = "make up requests to an API gateway, stamped with the present time",
    .options = options,
    .more_options = {{bookmark_option_specs, offsetof(struct config, state)}},
    .config_size = sizeof(struct config),
    .check = check,
    .run = run_synthetic,
};
