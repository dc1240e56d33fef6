#include <inttypes.h>
#include <math.h>

#include "libcommon/base/alloc.h"
#include "libcommon/json/walk.h"
#include "libcommon/time/clock.h"
#include "mantis-source/bookmark.h"
#include "mantis-source/requests.h"
#include "mantis-source/sources.h"

enum {
    BATCH = 256, /* Events that share one reading of the clock, and one write. */
    MOST_ARREARS_MS =
        1000, /* After a longer stall the pace starts afresh, rather than with a flood. */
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
};

/* Takes as many events as are due, up to `most`. */
static int64_t take_due(struct pace *pace, double now, int64_t most) {
    if (pace->interval_ms == 0)
        return most;
    if (now - pace->next_at > MOST_ARREARS_MS)
        pace->next_at = now;
    const double due =
        fmin(fmax(0, floor((now - pace->next_at) / pace->interval_ms) + 1), (double)most);
    pace->next_at += due * pace->interval_ms;
    return (int64_t)due;
}

struct position {
    struct random random;
    uint64_t made;
};

static void save(struct bookmark *bookmark, struct writer *writer,
                 const struct position *position) {
    struct buffer json = {0};
    buffer_printf(&json, "{\"random\":%" PRIu64 ",\"made\":%" PRIu64 "}", position->random.state,
                  position->made);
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
        if (errand_has_share_of(errand, position->made++))
            kept++;
        else
            batch->length = before;
    }
    return kept;
}

static void generate(struct errand *errand, struct bookmark *bookmark, struct position position) {
    const struct config *config = errand->config;
    struct run *run = errand->run;
    struct writer *writer = &errand->writer;
    struct pace pace = {config->rate == OPTION_UNSET ? 0 : 1e6 / (double)config->rate, 0};
    struct buffer batch = {0};
    const int64_t started_at = clock_steady_ms();
    for (int64_t left =
             (config->count == OPTION_UNSET ? NEVER : config->count) - (int64_t)position.made;
         left > 0 && !run->halted && !run_signalled(run);) {
        const double now = (double)(clock_steady_ms() - started_at);
        const int64_t count = take_due(&pace, now, time_min(left, BATCH));
        const int64_t kept = make(errand, &position, count, &batch);
        left -= count;
        run->counters.in += kept;
        if (writer_put(writer, buffer_text(&batch), kept) && count == 0 && writer_flush(writer))
            run_wait(run, -1, (int64_t)ceil(pace.next_at - now));
        if (bookmark_is_due(bookmark))
            save(bookmark, writer, &position);
    }
    save(bookmark, writer, &position);
    buffer_free(&batch);
}

static void run_synthetic(struct errand *errand) {
    const struct config *config = errand->config;
    struct position position = {
        .random = {config->seed == OPTION_UNSET ? random_seed() : (uint64_t)config->seed}};
    struct bookmark bookmark;
    const struct value saved = bookmark_open(&bookmark, errand, config->state);
    if (!value_is_null(saved) &&
        (!json_get_natural(saved, "random", &position.random.state) ||
         !json_get_natural(saved, "made", &position.made) || position.made > INT64_MAX))
        bookmark_refuse(&bookmark);
    generate(errand, &bookmark, position);
    bookmark_close(&bookmark);
    writer_close(&errand->writer);
}

static int check(struct errand *errand, struct error *err UNUSED) {
    const struct config *config = errand->config;
    errand->splits = !config->state;
    errand->why_not = "it has --state";
    errand->replays = config->seed != OPTION_UNSET;
    return 0;
}

const struct connector synthetic_source = {
    .name = "synthetic",
    .summary = "make up requests to an API gateway, stamped with the present time",
    .options = options,
    .more_options = {{bookmark_option_specs, offsetof(struct config, state)}},
    .config_size = sizeof(struct config),
    .check = check,
    .run = run_synthetic,
};
