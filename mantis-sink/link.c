/* The end of a worker that feeds the next stage. It reads only while every worker there is
 * connected and has room; after a signal it no longer waits for those that are missing. */
#include "libcommon/base/alloc.h"
#include "libcommon/cli/losses.h"
#include "libcommon/io/reader.h"
#include "libcommon/net/loop.h"
#include "libcommon/time/clock.h"
#include "mantis-sink/link/seats.h"
#include "mantis-sink/sinks.h"

#define AFTER_SIGNAL_SECONDS 0.05 /* How often to see whether the input's grace is over. */

/* Each write wakes three processes, so while input is waiting a worker's share is left to grow, for
 * a few blocks. */
enum { WORTH_A_WRITE = 64 << 10, MOST_BLOCKS_HELD = 16 };

struct config {
    int64_t to;
    const char *route_name;
    struct door_options door;

    /* Worked out by the check. */
    enum route route;
    const char *token;
};

static const struct option_spec options[] = {
    {"to", OPT_COUNT, offsetof(struct config, to), "N", "1", "how many workers will connect",
     .least = 1, .most = KEY_GROUPS},
    {"route", OPT_STRING, offsetof(struct config, route_name), "HOW", "spread",
     .help = "spread, in-order, key, collect or broadcast"},
    {0},
};

struct sink {
    struct run *run;
    struct ev_loop *loop;
    struct seats seats;
    struct dealer dealer;
    struct reader reader;
    struct block block;
    struct buffer arrays;
    uint64_t blocks;
    bool ended;
    ev_io input, signal;
    ev_timer again;
};

static void look_in(struct sink *self, double seconds) {
    ev_timer_stop(self->loop, &self->again);
    ev_timer_set(&self->again, seconds, 0);
    ev_timer_start(self->loop, &self->again);
}

static int64_t reject_arrays(struct sink *self) {
    const struct loss loss = {LOSS_REJECTED, self->block.source, 0,
                              "an array, where an event must be an object"};
    int64_t count = 0;
    for (struct text rest = buffer_text(&self->arrays); rest.length > 0; count++) {
        const struct text line = link_take(&rest, 0).lines;
        losses_count(self->run->losses, &loss);
        losses_keep(self->run->losses, (struct text){line.data, line.length - 1}, true);
    }
    buffer_reset(&self->arrays);
    return count;
}

/* A job stops a link only when nobody wants its output any more, so that is no loss. */
static int64_t drop_undelivered(struct sink *self) {
    const struct loss loss = {LOSS_DROPPED, self->block.source, 0,
                              "stopped while the worker that it was for was not connected"};
    const int64_t count = seats_take_undelivered(&self->seats);
    for (int64_t i = 0; i < count && !self->run->options.wired; i++)
        losses_count(self->run->losses, &loss);
    return count;
}

static void deal_block(struct sink *self) {
    struct dealer *dealer = &self->dealer;
    struct counters *counters = &self->run->counters;
    const struct block *block = &self->block;
    dealer->taken = dealer->given = 0;
    if (block->kind == BLOCK_LINES)
        dealer_deal(dealer, block->text);
    else
        block_reject(block, self->run, (struct event_limits){.max_bytes = LINK_LONGEST_LINE}, 0);
    const int64_t rejected = reject_arrays(self);
    if (self->reader.input->counted)
        counters->in += dealer->taken + rejected;
    counters->out += dealer->given - drop_undelivered(self);
    counters->bytes_out += (int64_t)block->text.length;
}

static void wind_up(struct sink *self) {
    const size_t waiting =
        seats_tell_end(&self->seats, run_cut_short(self->run) ? CONTROL_CUT : CONTROL_END);
    if (seats_are_finished(&self->seats) || (waiting == 0 && run_signalled(self->run)))
        ev_break(self->loop, EVBREAK_ALL);
}

/* One block at a time, so that the sockets get their turn. */
static void go_on(struct sink *self) {
    ev_io_stop(self->loop, &self->input);
    seats_flush(&self->seats, WORTH_A_WRITE);
    if (self->ended) {
        wind_up(self);
        return;
    }
    if ((!seats_are_full(&self->seats) && !run_signalled(self->run)) ||
        dealer_is_held_up(&self->dealer)) {
        seats_flush(&self->seats, 1);
        return;
    }
    const enum read_result result = reader_next(&self->reader, &self->block);
    if (result == READ_BLOCK)
        deal_block(self);
    self->ended = result == READ_END && !self->run->halted;
    if (result != READ_WOULD_WAIT || run_signalled(self->run))
        look_in(self, result == READ_WOULD_WAIT ? AFTER_SIGNAL_SECONDS : 0);
    if (result == READ_WOULD_WAIT)
        ev_io_start(self->loop, &self->input);
    const bool may_hold = result == READ_BLOCK && ++self->blocks % MOST_BLOCKS_HELD != 0;
    seats_flush(&self->seats, may_hold ? WORTH_A_WRITE : 1);
}

static void on_change(struct seats *seats) {
    look_in(CONTAINER_OF(seats, struct sink, seats), 0);
}

static void on_input(struct ev_loop *loop UNUSED, ev_io *watcher, int events UNUSED) {
    go_on(CONTAINER_OF(watcher, struct sink, input));
}

static void on_again(struct ev_loop *loop UNUSED, ev_timer *timer, int events UNUSED) {
    go_on(CONTAINER_OF(timer, struct sink, again));
}

static void on_signal(struct ev_loop *loop, ev_io *watcher, int events UNUSED) {
    ev_io_stop(loop, watcher);
    go_on(CONTAINER_OF(watcher, struct sink, signal));
}

static void run_link(struct errand *errand) {
    const struct config *config = errand->config;
    const int64_t *share = errand->run->options.share;
    if (errand->input.wired) /* Those before us are to end in their own way, with all counted. */
        errand->input.grace_ms = NEVER;
    struct sink self = {
        errand->run, loop_new(),
        .seats = {config->token, (size_t)config->to, !errand->input.wired, .on_change = on_change},
        .reader = reader_new(&errand->input, LINK_LONGEST_LINE)};
    if (seats_open(&self.seats, self.run, self.loop, &config->door) && input_open(&errand->input)) {
        self.dealer =
            (struct dealer){config->route,    self.seats.hands,
                            self.seats.count, (size_t)share[0],
                            (size_t)share[1], .refused = errand->input.wired ? NULL : &self.arrays};
        ev_io_init(&self.input, on_input, errand->input.fd, EV_READ);
        ev_io_init(&self.signal, on_signal, self.run->signalled_fd, EV_READ);
        ev_timer_init(&self.again, on_again, 0, 0);
        ev_io_start(self.loop, &self.signal);
        loop_run(self.loop, self.run, false);
    }
    seats_close(&self.seats);
    ev_loop_destroy(self.loop);
    buffer_free(&self.block.storage);
    buffer_free(&self.arrays);
    reader_free(&self.reader);
    input_close(&errand->input);
}

static int check_route(struct config *config, const struct program_options *program,
                       struct error *err) {
    static const char *const names[] = {[ROUTE_SPREAD] = "spread",
                                        [ROUTE_IN_ORDER] = "in-order",
                                        [ROUTE_KEY] = "key",
                                        [ROUTE_BROADCAST] = "broadcast"};
    if (strcmp(config->route_name, "collect") == 0)
        return config->to == 1 ? 0 : error_set(err, "--route collect is to one worker");
    while (strcmp(config->route_name, names[config->route]) != 0)
        if (config->route++ == ROUTE_BROADCAST)
            return error_set(err, "--route takes spread, in-order, key, collect or broadcast");
    if (config->route == ROUTE_KEY && !program->wired)
        return error_set(
            err, "--route key goes by control lines, so it needs --wired; see mantis-link(7)");
    if (config->route == ROUTE_IN_ORDER && config->to < program->share[1])
        return error_set(err,
                         "--route in-order needs no fewer workers after the link than before it");
    return 0;
}

static int check(struct errand *errand, struct error *err) {
    struct config *config = errand->config;
    return check_route(config, errand->program, err) < 0 ? -1
                                                         : link_token_read(&config->token, err);
}

const struct connector link_sink = {
    .name = "link",
    .summary = "feed the workers of the next stage of a job",
    .options = options,
    .more_options = {{door_option_specs, offsetof(struct config, door)}},
    .config_size = sizeof(struct config),
    .check = check,
    .run = run_link,
};
