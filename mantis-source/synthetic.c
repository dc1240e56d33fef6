#include <math.h>

#include "libcommon/io/writer.h"
#include "libcommon/time/clock.h"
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

static void generate(struct run *run, struct writer *writer, const struct config *config) {
    struct random random = {config->seed == OPTION_UNSET ? random_seed() : (uint64_t)config->seed};
    struct pace pace = {config->rate == OPTION_UNSET ? 0 : 1e6 / (double)config->rate, 0};
    struct buffer batch = {0};
    const int64_t started_at = clock_steady_ms();
    for (int64_t left = config->count == OPTION_UNSET ? NEVER : config->count;
         left > 0 && !run->halted && !run_signalled(run);) {
        const double now = (double)(clock_steady_ms() - started_at);
        const int64_t count = take_due(&pace, now, time_min(left, BATCH)), ts = clock_wall_ms();
        batch.length = 0;
        for (int64_t i = 0; i < count; i++)
            request_write(&batch, &random, ts);
        left -= count;
        run->counters.in += count;
        if (writer_put(writer, buffer_text(&batch), count) && count == 0 && writer_flush(writer))
            run_wait(run, -1, (int64_t)ceil(pace.next_at - now));
    }
    buffer_free(&batch);
}

static void run_synthetic(struct errand *errand) {
    generate(errand->run, &errand->writer, errand->config);
    writer_close(&errand->writer);
}

const struct connector synthetic_source = {
    .name = "synthetic",
    .summary = "make up requests to an API gateway, stamped with the present time",
    .options = options,
    .config_size = sizeof(struct config),
    .run = run_synthetic,
};
