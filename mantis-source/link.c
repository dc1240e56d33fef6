/* The start of a worker that is fed by the stage before. It connects to every worker there, and
 * merges their streams. While its own reader is slow it reads none of them, and that holds them up.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "libcommon/base/alloc.h"
#include "libcommon/cli/losses.h"
#include "libcommon/cli/report.h"
#include "libcommon/net/channel.h"
#include "libcommon/net/dial.h"
#include "libcommon/net/link.h"
#include "libcommon/net/loop.h"
#include "libcommon/time/clock.h"
#include "mantis-source/link/merger.h"
#include "mantis-source/sources.h"

struct config {
    const char *connect, *ca_file;
    struct retry_options retry;

    /* Worked out by the check. */
    struct addresses addresses;
    const char *token;
};

static const struct option_spec options[] = {
    {"connect", OPT_STRING, offsetof(struct config, connect), "ADDR[,ADDR...]",
     .help = "the link sink of each worker of the stage before"},
    {"tls-ca", OPT_STRING, offsetof(struct config, ca_file), "FILE",
     .help = "speak TLS, and trust this certificate"},
    {0},
};

struct upstream {
    struct channel channel;
    struct junction *junction;
    const struct address *address;
    struct retry retry;
    ev_timer redial;
    bool was_welcomed;
    int64_t position; /* Among all the records that the sink has sent to this seat. */

    /* Of the present connection. */
    enum { APART, GREETING, FLOWING, ENDED } phase;
    bool connected;
    struct buffer held;
    int64_t records;
};

struct junction {
    const struct config *config;
    struct run *run;
    struct writer *writer;
    struct ev_loop *loop;
    struct tls *tls;
    struct upstream *upstreams;
    size_t open_count; /* Those that have not ended, and closed. */
    struct merger merger;
    struct buffer unwanted; /* Control lines, by hand. */
    ev_prepare before_waiting;
};

static size_t index_of(const struct upstream *upstream) {
    return (size_t)(upstream - upstream->junction->upstreams);
}

static struct buffer *controls_of(struct junction *self) {
    self->unwanted.length = 0;
    return self->run->writes_controls ? &self->writer->pending : &self->unwanted;
}

static void fail(const struct upstream *upstream, struct error *err) {
    error_prefix(err, upstream->address->text);
    run_fail(upstream->junction->run, err);
}

/* What went to an earlier worker in this seat is not this one's to count. */
static void take_welcome(struct upstream *upstream, int64_t sent_before) {
    struct run *run = upstream->junction->run;
    const int64_t lost = upstream->was_welcomed ? sent_before - upstream->position : 0;
    if (lost > 0) {
        run->counters.in += lost;
        run->counters.dropped += lost - 1;
        struct error cause;
        error_set(&cause, "%" PRId64 " in all were on their way when the connection broke", lost);
        losses_count(run->losses,
                     &(struct loss){LOSS_DROPPED, upstream->address->text, 0, cause.message});
    } else if (lost < 0) {
        report("%s: another sink has taken over; what the last had yet to send is lost",
               upstream->address->text);
    }
    upstream->was_welcomed = true;
    upstream->position = sent_before;
    upstream->phase = FLOWING;
    upstream->retry.patience.failures = 0;
    channel_set_deadline(&upstream->channel, 0);
}

static void take_refusal(const struct upstream *upstream, struct control control) {
    struct error err;
    if (control.kind == CONTROL_REFUSED)
        error_set(&err, "the link has turned this worker away: %.*s", TEXT_FORMAT(control.string));
    else
        error_set(&err, "what answers there is not a link");
    fail(upstream, &err);
}

static void take_end(struct upstream *upstream, struct control end) {
    struct junction *self = upstream->junction;
    struct error err;
    error_set(&err, "it has sent %" PRId64 " records, and %" PRId64 " have come", end.numbers[0],
              upstream->records);
    if (end.numbers[0] != upstream->records)
        fail(upstream, &err);
    self->run->upstream_cut |= end.kind == CONTROL_CUT;
    upstream->phase = ENDED;
    control_write(&upstream->channel.out, end);
    channel_finish(&upstream->channel);
}

static void take_records(struct upstream *upstream, struct text lines, int64_t count) {
    struct junction *self = upstream->junction;
    upstream->records += count;
    upstream->position += count;
    self->run->counters.in += count;
    merger_note_record(&self->merger, index_of(upstream));
    writer_put(self->writer, lines, count);
}

static void take_control(struct upstream *upstream, struct link_piece piece) {
    struct junction *self = upstream->junction;
    if (piece.control.kind == CONTROL_PARTIAL)
        take_records(upstream, piece.lines, 1);
    else if (control_is_of_lanes(piece.control))
        buffer_append_text(controls_of(self), piece.lines);
    else
        merger_take(&self->merger, index_of(upstream), piece.control, clock_wall_ms(),
                    controls_of(self));
    if (control_is_end(piece.control))
        take_end(upstream, piece.control);
}

static void take_lines(struct upstream *upstream, struct text lines) {
    while (lines.length > 0 && upstream->phase != ENDED && !upstream->junction->run->halted) {
        const struct link_piece piece = link_take(&lines, SIZE_MAX);
        if (upstream->phase == GREETING && piece.control.kind == CONTROL_WELCOME)
            take_welcome(upstream, piece.control.numbers[1]);
        else if (upstream->phase == GREETING || piece.control.kind == CONTROL_REFUSED)
            take_refusal(upstream, piece.control);
        else if (piece.is_control)
            take_control(upstream, piece);
        else
            take_records(upstream, piece.lines, piece.events);
    }
}

static void on_data(struct channel *channel, struct text bytes) {
    struct upstream *upstream = CONTAINER_OF(channel, struct upstream, channel);
    const char *first = memchr(bytes.data, '\n', bytes.length),
               *last = memrchr(bytes.data, '\n', bytes.length);
    upstream->junction->run->counters.bytes_in += (int64_t)bytes.length;
    if (first) {
        buffer_append_text(&upstream->held, text_between(bytes.data, first + 1));
        take_lines(upstream, buffer_text(&upstream->held));
        buffer_reset(&upstream->held);
        take_lines(upstream, text_between(first + 1, last + 1));
    }
    buffer_append_text(&upstream->held,
                       text_between(last ? last + 1 : bytes.data, text_end(bytes)));
    if (bytes.length == 0 ||
        upstream->held.length >
            (upstream->phase == GREETING ? LINK_LONGEST_GREETING : LINK_LONGEST_LINE))
        channel_abort(channel);
}

static void try_later(struct upstream *upstream, struct error *cause) {
    struct retry *retry = &upstream->retry;
    const int64_t wait = patience_after_failure(&retry->patience, clock_steady_ms(), 0,
                                                random_fraction(&retry->random));
    upstream->phase = APART;
    if (wait == PATIENCE_SPENT) {
        error_prefix(cause, "gave up, after as long as --retry-for allows");
        fail(upstream, cause);
        return;
    }
    if (retry->patience.failures == 3)
        report("%s: %s; trying again", upstream->address->text, cause->message);
    ev_timer_set(&upstream->redial, (double)wait / 1000, 0);
    ev_timer_start(upstream->junction->loop, &upstream->redial);
}

static void on_closed(struct channel *channel) {
    struct upstream *upstream = CONTAINER_OF(channel, struct upstream, channel);
    struct junction *self = upstream->junction;
    struct error cause;
    upstream->connected = false;
    buffer_free(&upstream->held);
    error_set(&cause, "%s",
              channel->distrusted           ? "its certificate is not that of --tls-ca"
              : upstream->phase == GREETING ? "no greeting has come; TLS must be on at both "
                                              "ends, or at neither"
                                            : "the connection broke before the end of the stream");
    if (upstream->phase == ENDED && --self->open_count == 0)
        ev_break(self->loop, EVBREAK_ALL);
    else if (channel->distrusted)
        fail(upstream, &cause);
    else if (upstream->phase != ENDED)
        try_later(upstream, &cause);
}

static void on_sent(struct channel *channel UNUSED) {}

static void on_redial(struct ev_loop *loop, ev_timer *timer, int events UNUSED) {
    static const struct channel_handlers handlers = {on_data, on_sent, channel_abort, on_closed};
    struct upstream *upstream = CONTAINER_OF(timer, struct upstream, redial);
    const struct junction *self = upstream->junction;
    const int64_t *share = self->run->options.share;
    struct error err;
    const int fd = dial(upstream->address, &upstream->retry, &err);
    if (fd < 0) {
        try_later(upstream, &err);
        return;
    }
    upstream->phase = GREETING;
    upstream->connected = true;
    upstream->records = 0;
    channel_open(&upstream->channel, loop, fd, self->tls, &handlers);
    if (!self->run->options.wired) /* In a job, the socket may listen long before its sink runs. */
        channel_set_deadline(&upstream->channel, (double)upstream->retry.timeout_ms / 1000);
    control_write(&upstream->channel.out, (struct control){CONTROL_HELLO,
                                                           {LINK_VERSION, share[0], share[1]},
                                                           text_of(self->config->token)});
    channel_flush(&upstream->channel);
}

static void before_waiting(struct ev_loop *loop UNUSED, ev_prepare *watcher, int events UNUSED) {
    writer_flush(CONTAINER_OF(watcher, struct junction, before_waiting)->writer);
}

static void merge_all(struct junction *self) {
    const struct addresses *addresses = &self->config->addresses;
    for (size_t i = 0; i < addresses->count; i++) {
        struct upstream *upstream = &self->upstreams[i];
        *upstream = (struct upstream){.junction = self, .address = &addresses->list[i]};
        upstream->retry =
            retry_new(self->run, upstream->address->text, &self->config->retry, false);
        ev_timer_init(&upstream->redial, on_redial, 0, 0);
        ev_timer_start(self->loop, &upstream->redial);
    }
    control_write(controls_of(self), (struct control){.kind = CONTROL_UNNUMBERED});
    ev_prepare_init(&self->before_waiting, before_waiting);
    ev_prepare_start(self->loop, &self->before_waiting);
    loop_run(self->loop, self->run, true);
    for (struct upstream *upstream = self->upstreams; upstream < self->upstreams + addresses->count;
         upstream++) {
        upstream->phase = ENDED;
        if (upstream->connected)
            channel_destroy(&upstream->channel);
    }
}

static void run_link(struct errand *errand) {
    const struct config *config = errand->config;
    const size_t count = config->addresses.count;
    struct junction self = {config,
                            errand->run,
                            &errand->writer,
                            loop_new(),
                            .upstreams = xcalloc(count, sizeof(struct upstream)),
                            .open_count = count,
                            .merger = merger_new(count)};
    struct error err;
    files_raise_limit();
    if (config->ca_file && !(self.tls = tls_trust(config->ca_file, &err)))
        run_fail(self.run, &err);
    merge_all(&self);
    tls_free(self.tls);
    ev_loop_destroy(self.loop);
    merger_free(&self.merger);
    buffer_free(&self.unwanted);
    free(self.upstreams);
    writer_close(&errand->writer);
}

static int check(struct errand *errand, struct error *err) {
    struct config *config = errand->config;
    if (!config->connect)
        return error_set(err, "link needs --connect HOST:PORT");
    if (errand->label)
        return error_set(err, "link takes no --stream, since it does not look inside events");
    if (addresses_read(errand->arena, config->connect, &config->addresses, err) < 0)
        return -1;
    for (size_t i = 0; i < config->addresses.count; i++)
        if (!config->addresses.list[i].host && !config->addresses.list[i].unix_path)
            return error_set(err, "--connect takes HOST:PORT, :PORT or unix:PATH, not a URL");
    return link_token_read(&config->token, err);
}

const struct connector link_source = {
    .name = "link",
    .summary = "merge what the workers of the stage before in a job send",
    .options = options,
    .more_options = {{retry_option_specs, offsetof(struct config, retry)}},
    .config_size = sizeof(struct config),
    .check = check,
    .run = run_link,
};
