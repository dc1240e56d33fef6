/* Follows every upstream of the job source, and merges what they send through the client half. */
#include <inttypes.h>
#include <stdlib.h>

#include "libcommon/base/alloc.h"
#include "libcommon/cli/report.h"
#include "libcommon/cli/units.h"
#include "libcommon/event/parser.h"
#include "libcommon/json/string.h"
#include "libcommon/json/walk.h"
#include "libcommon/net/follower.h"
#include "libcommon/net/loop.h"
#include "mantis-source/completeness.h"
#include "mantis-source/job.h"
#include "mql/chain/intake.h"
#include "mql/run/driver.h"

enum { TICK_MS = 100, WARN_EVERY_MS = 10000, LONGEST_BATCH = 64 << 20 };

struct upstream {
    struct subscriber *subscriber;
    const struct address *address;
    struct follower *follower;
    struct completeness completeness;
    int64_t warned_at;
    bool warned_of_outage;
};

struct subscriber {
    const struct job_config *config;
    struct run *run;
    struct ev_loop *loop;
    ev_timer ticker;
    struct driver driver;
    struct intake *intake;
    struct buffer lines, unpacked;
    int64_t silent_ms; /* Counted in ticks, so that time spent writing is not. */
    struct upstream *upstreams;
    size_t unended, incomplete;
    int64_t second_began, count_in_second;
};

static void push_lines(struct subscriber *self) {
    if (self->lines.length > 0 && chain_wants_input(self->driver.chain)) {
        intake_push(self->intake, buffer_text(&self->lines));
        self->silent_ms = 0;
    }
    buffer_reset(&self->lines);
}

static void flush(struct subscriber *self) {
    push_lines(self);
    driver_flush(&self->driver);
    if (!driver_wants_more(&self->driver))
        ev_break(self->loop, EVBREAK_ALL);
}

static void write_notice(const struct upstream *upstream, enum shortfall reason, int64_t dropped) {
    struct subscriber *self = upstream->subscriber;
    struct buffer notice = {0};
    buffer_printf(
        &notice,
        "{\"mantis.meta\":\"%s\",\"mantis.meta.isCompleteData\":%s,\"reason\":\"%s\",\"address\":",
        self->incomplete ? "incomplete" : "complete", self->incomplete ? "false" : "true",
        shortfall_name(reason));
    string_write(&notice, text_of(upstream->address->text));
    if (dropped > 0)
        buffer_printf(&notice, ",\"dropped\":%" PRId64, dropped);
    buffer_printf(&notice, ",\"time\":%" PRId64 "}\n", clock_wall_ms());
    push_lines(self);
    writer_put(&self->driver.writer, buffer_text(&notice), 1);
    buffer_free(&notice);
}

/* Tells of each new shortfall, and of the stream being whole again once the last is over. */
static void note_change(const struct upstream *upstream, enum shortfall before, int64_t dropped) {
    struct subscriber *self = upstream->subscriber;
    const enum shortfall now = upstream->completeness.shortfall;
    const int change = (now != SHORT_OF_NOTHING) - (before != SHORT_OF_NOTHING);
    self->incomplete += (size_t)change;
    self->run->counters.incomplete_upstreams += change;
    if (self->config->meta && (now != SHORT_OF_NOTHING || self->incomplete == 0))
        write_notice(upstream, now != SHORT_OF_NOTHING ? now : before, dropped);
}

static bool may_warn(struct upstream *upstream) {
    const int64_t now = clock_steady_ms();
    const bool may = upstream->warned_at == 0 || now - upstream->warned_at >= WARN_EVERY_MS;
    upstream->warned_at = may ? now : upstream->warned_at;
    return may;
}

static void take_drop_notice(struct upstream *upstream, struct text json) {
    struct parser parser = {.max_depth = 4};
    const struct value value = json_get(parser_read(&parser, json), "value");
    int64_t dropped;
    if (!value_is_string(value) || !units_read_count(string_body(value), &dropped))
        return;
    const enum shortfall before = upstream->completeness.shortfall;
    completeness_fall_short(&upstream->completeness, SHORT_DROPPED, clock_steady_ms());
    note_change(upstream, before, dropped);
    upstream->subscriber->run->counters.shed += dropped;
    if (may_warn(upstream))
        report("%s: it is dropping events that we are too slow for", upstream->address->text);
}

/* Each upstream keeps to the rate, but several together would not. */
static bool is_within_rate(struct subscriber *self) {
    if (self->config->per_second == NEVER || self->config->addresses.count == 1)
        return true;
    const int64_t now = clock_steady_ms();
    if (now - self->second_began >= 1000) {
        self->second_began = now;
        self->count_in_second = 0;
    }
    return self->count_in_second++ < self->config->per_second;
}

static void take_event(struct subscriber *self, struct text json) {
    self->run->counters.in++;
    self->run->counters.bytes_in += (int64_t)json.length + 1;
    if (!is_within_rate(self))
        return;
    char *line = memcpy(buffer_reserve(&self->lines, json.length), json.data, json.length);
    for (char *newline = line;
         (newline = memchr(newline, '\n', json.length - (size_t)(newline - line)));)
        *newline = ' ';
    self->lines.length += json.length;
    buffer_append_byte(&self->lines, '\n');
}

static void take_batch(struct subscriber *self, struct text batch) {
    for (const char *end;
         (end = memmem(batch.data, batch.length, USUAL_DELIMITER, strlen(USUAL_DELIMITER)));) {
        take_event(self, text_between(batch.data, end));
        batch = text_between(end + strlen(USUAL_DELIMITER), text_end(batch));
    }
}

static void on_message(void *context, struct sse_message message) {
    struct upstream *upstream = context;
    struct subscriber *self = upstream->subscriber;
    self->driver.source = upstream->address->text;
    buffer_reset(&self->unpacked);
    if (message.kind == SSE_TOO_LONG) {
        struct error cause;
        scanner_explain_too_long(self->driver.chain->settings.event, &cause);
        self->run->counters.in++;
        losses_count(self->run->losses,
                     &(struct loss){LOSS_REJECTED, upstream->address->text, 0, cause.message});
    } else if (text_starts_with(message.text, TEXT("{\"mantis.meta\":\"droppedMessageCount\""))) {
        take_drop_notice(upstream, message.text);
    } else if (self->config->compress && !text_starts_with(message.text, TEXT("{")) &&
               sse_unpack_batch(&self->unpacked, message.text, LONGEST_BATCH)) {
        take_batch(self, buffer_text(&self->unpacked));
    } else if (message.text.length > 0 && !text_starts_with(message.text, TEXT("ping"))) {
        take_event(self, message.text);
    }
}

static void on_pause(void *context) {
    flush(((struct upstream *)context)->subscriber);
}

static void on_open(void *context) {
    struct upstream *upstream = context;
    const enum shortfall before = upstream->completeness.shortfall;
    if (completeness_connected(&upstream->completeness))
        note_change(upstream, before, 0);
    if (upstream->warned_of_outage)
        report("%s: connected", upstream->address->text);
    upstream->warned_of_outage = false;
}

static void note_outage(struct upstream *upstream, enum shortfall why, const char *cause) {
    struct counters *counters = &upstream->subscriber->run->counters;
    const enum shortfall before = upstream->completeness.shortfall;
    if (completeness_fall_short(&upstream->completeness, why, clock_steady_ms())) {
        ++*(why == SHORT_SILENT ? &counters->silent_connections : &counters->lost_connections);
        note_change(upstream, before, 0);
    }
    if (!upstream->warned_of_outage && may_warn(upstream)) {
        report("%s: %s; trying again", upstream->address->text, cause);
        upstream->warned_of_outage = true;
    }
}

static void on_parting(void *context, enum parting parting, const char *cause) {
    struct upstream *upstream = context;
    struct subscriber *self = upstream->subscriber;
    struct error err;
    error_set(&err, "%s: %s", upstream->address->text, cause);
    if (parting == PARTING_LOST || parting == PARTING_SILENT)
        note_outage(upstream, parting == PARTING_LOST ? SHORT_LOST : SHORT_SILENT, cause);
    else if (parting != PARTING_ENDED)
        (parting == PARTING_BAD_REQUEST ? run_misuse : run_fail)(self->run, &err);
    else if (--self->unended == 0)
        ev_break(self->loop, EVBREAK_ALL);
    flush(self);
}

static void on_tick(struct ev_loop *loop UNUSED, ev_timer *timer, int events UNUSED) {
    struct subscriber *self = CONTAINER_OF(timer, struct subscriber, ticker);
    for (struct upstream *upstream = self->upstreams;
         upstream < self->upstreams + self->config->addresses.count; upstream++)
        if (completeness_tick(&upstream->completeness, clock_steady_ms()))
            note_change(upstream, SHORT_DROPPED, 0);
    chain_tick(self->driver.chain, self->silent_ms);
    self->silent_ms += TICK_MS;
    flush(self);
}

static void follow_all(struct subscriber *self, struct client *client, size_t longest_event) {
    const struct job_config *config = self->config;
    for (size_t i = 0; i < config->addresses.count; i++) {
        struct upstream *upstream = &self->upstreams[i];
        *upstream = (struct upstream){self, .address = &config->addresses.list[i]};
        upstream->follower = follower_start(
            self->loop, client,
            (struct follower_spec){upstream->address, config->urls[i], config->silence_ms,
                                   config->compress ? LONGEST_BATCH : longest_event, upstream,
                                   on_open, on_message, on_pause, .on_parting = on_parting});
    }
    ev_timer_init(&self->ticker, on_tick, 0, TICK_MS / 1000.0);
    ev_timer_start(self->loop, &self->ticker);
    loop_run(self->loop, self->run, true);
    for (size_t i = 0; i < config->addresses.count; i++)
        follower_free(self->upstreams[i].follower);
}

void job_subscribe(struct errand *errand) {
    const struct job_config *config = errand->config;
    const size_t count = config->addresses.count;
    struct subscriber self = {config,
                              errand->run,
                              loop_new(),
                              .driver = {.input = errand->input, .writer = errand->writer},
                              .upstreams = xcalloc(count, sizeof(struct upstream)),
                              .unended = count};
    struct error err;
    self.driver.chain = job_compile(errand, driver_host(&self.driver), &err);
    self.intake = intake_new(self.driver.chain);
    self.run->counters.upstreams += (int64_t)count;
    struct client *client = client_new(self.loop, config->token, config->ca_file);
    follow_all(&self, client, (size_t)errand->settings->event.max_bytes);
    client_free(client);
    intake_free(self.intake);
    driver_finish(&self.driver);
    ev_loop_destroy(self.loop);
    buffer_free(&self.lines);
    buffer_free(&self.unpacked);
    free(self.upstreams);
}
