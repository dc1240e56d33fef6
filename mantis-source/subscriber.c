/* Follows every upstream of the job source, and merges what they send through the client half. */
#include <inttypes.h>

#include "libcommon/base/alloc.h"
#include "libcommon/cli/report.h"
#include "libcommon/json/string.h"
#include "libcommon/net/loop.h"
#include "libcommon/time/ration.h"
#include "mantis-source/completeness.h"
#include "mantis-source/job.h"
#include "mql/chain/intake.h"
#include "mql/run/driver.h"

enum {
    TICK_MS = 100,
    WARN_AT_FAILURE = 4, /* Of a worker, which the master will as a rule have replaced by then. */
    LONGEST_BATCH = 64 << 20,
};

/* One index among the upstreams. It outlasts the workers that fill it. */
struct slot {
    struct subscriber *subscriber;
    int64_t index;
    struct buffer address; /* Of the latest. */
    struct completeness completeness;
    int64_t warned_at;
    bool warned_of_outage;
};

struct subscriber {
    const struct errand *errand;
    const struct job_config *config;
    struct run *run;
    struct ev_loop *loop;
    ev_timer ticker;
    struct driver driver;
    struct intake *intake;
    struct buffer lines, unpacked;
    int64_t silent_ms; /* Counted in ticks, so that time spent writing is not. */
    struct upstreams upstreams;
    struct table slots; /* By index. */
    int64_t size;       /* Of the stage that is followed, as last told. */
    size_t incomplete;
    struct ration ration;
};

static struct subscriber *subscriber_of(struct upstreams *upstreams) {
    return CONTAINER_OF(upstreams, struct subscriber, upstreams);
}

static struct slot *slot_of(const struct upstream *upstream) {
    struct subscriber *self = subscriber_of(upstream->all);
    const struct text key = {(const char *)&upstream->index, sizeof upstream->index};
    struct slot *slot = table_find(&self->slots, key);
    if (!slot) {
        slot = table_insert(&self->slots, key);
        *slot = (struct slot){self, .index = upstream->index};
    }
    slot->address.length = 0;
    buffer_printf(&slot->address, "%s", upstream->address.text);
    return slot;
}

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

static void write_notice(const struct slot *slot, enum shortfall reason, int64_t dropped) {
    struct subscriber *self = slot->subscriber;
    struct buffer notice = {0};
    buffer_printf(
        &notice,
        "{\"mantis.meta\":\"%s\",\"mantis.meta.isCompleteData\":%s,\"reason\":\"%s\",\"address\":",
        self->incomplete ? "incomplete" : "complete", self->incomplete ? "false" : "true",
        shortfall_name(reason));
    string_write(&notice, text_of(slot->address.data));
    if (dropped > 0)
        buffer_printf(&notice, ",\"dropped\":%" PRId64, dropped);
    buffer_printf(&notice, ",\"time\":%" PRId64 "}\n", clock_wall_ms());
    push_lines(self);
    writer_put(&self->driver.writer, buffer_text(&notice), 1);
    buffer_free(&notice);
}

/* Tells of each new shortfall, and of the stream being whole again once the last is over. */
static void note_change(const struct slot *slot, enum shortfall before, int64_t dropped) {
    struct subscriber *self = slot->subscriber;
    const enum shortfall now = slot->completeness.shortfall;
    const int change = (now != SHORT_OF_NOTHING) - (before != SHORT_OF_NOTHING);
    self->incomplete += (size_t)change;
    self->run->counters.incomplete_upstreams += change;
    if (self->config->meta && (now != SHORT_OF_NOTHING || self->incomplete == 0))
        write_notice(slot, now != SHORT_OF_NOTHING ? now : before, dropped);
}

static void note_drops(struct slot *slot, int64_t dropped) {
    const enum shortfall before = slot->completeness.shortfall;
    completeness_fall_short(&slot->completeness, SHORT_DROPPED, clock_steady_ms());
    note_change(slot, before, dropped);
    slot->subscriber->run->counters.shed += dropped;
    if (report_is_due(&slot->warned_at))
        report("%s: it is dropping events that we are too slow for", slot->address.data);
}

/* Each upstream keeps to the rate, but several together would not. */
static bool is_within_rate(struct subscriber *self) {
    return self->config->per_second == NEVER || self->upstreams.members.count == 1 ||
           ration_take(&self->ration, self->config->per_second, clock_steady_ms());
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

static void on_message(struct upstream *upstream, struct sse_message message) {
    struct subscriber *self = subscriber_of(upstream->all);
    self->driver.source = upstream->job ? self->config->whereabouts.name : upstream->address.text;
    buffer_reset(&self->unpacked);
    int64_t dropped;
    if (message.kind == SSE_TOO_LONG) {
        struct error cause;
        scanner_explain_too_long(self->driver.chain->settings.event, &cause);
        self->run->counters.in++;
        losses_count(self->run->losses,
                     &(struct loss){LOSS_REJECTED, self->driver.source, 0, cause.message});
    } else if (sse_read_drop_notice(message.text, &dropped)) {
        note_drops(slot_of(upstream), dropped);
    } else if (self->config->compress && !text_starts_with(message.text, TEXT("{")) &&
               sse_unpack_batch(&self->unpacked, message.text, LONGEST_BATCH)) {
        take_batch(self, buffer_text(&self->unpacked));
    } else if (message.text.length > 0 && !text_starts_with(message.text, TEXT("ping"))) {
        take_event(self, message.text);
    }
}

static void on_pause(struct upstream *upstream) {
    flush(subscriber_of(upstream->all));
}

static void note_whole(struct slot *slot) {
    const enum shortfall before = slot->completeness.shortfall;
    if (completeness_connected(&slot->completeness))
        note_change(slot, before, 0);
}

static void on_open(struct upstream *upstream) {
    struct slot *slot = slot_of(upstream);
    note_whole(slot);
    if (slot->warned_of_outage)
        report("%s: connected", upstream->address.text);
    slot->warned_of_outage = false;
}

/* Has it been scaled away, or has another taken over? */
static bool is_needless(const struct subscriber *self, const struct upstream *upstream) {
    if (upstream->index >= self->size)
        return true;
    EACH_RECORD(struct upstream, other, &self->upstreams.members)
        if (other->index == upstream->index && other->listed && other->open)
            return true;
    return false;
}

static void note_outage(const struct upstream *upstream, enum shortfall why, const char *cause) {
    struct slot *slot = slot_of(upstream);
    struct counters *counters = &slot->subscriber->run->counters;
    const enum shortfall before = slot->completeness.shortfall;
    if (completeness_fall_short(&slot->completeness, why, clock_steady_ms())) {
        ++*(why == SHORT_SILENT ? &counters->silent_connections : &counters->lost_connections);
        note_change(slot, before, 0);
    }
    const bool lasts = !upstream->job || upstream->failures >= WARN_AT_FAILURE ||
                       (upstream->listed && why == SHORT_SILENT);
    if (lasts && !slot->warned_of_outage && report_is_due(&slot->warned_at)) {
        report("%s: %s; trying again", upstream->address.text, cause);
        slot->warned_of_outage = true;
    }
}

static void on_parting(struct upstream *upstream, enum parting parting, const char *cause) {
    struct subscriber *self = subscriber_of(upstream->all);
    struct error err;
    error_set(&err, "%s: %s", upstream->address.text, cause);
    if (parting > PARTING_ENDED)
        (parting == PARTING_BAD_REQUEST ? run_misuse : run_fail)(self->run, &err);
    else if (parting != PARTING_ENDED && !is_needless(self, upstream))
        note_outage(upstream, parting == PARTING_LOST ? SHORT_LOST : SHORT_SILENT, cause);
    flush(self);
}

static void on_size(struct upstreams *upstreams, int64_t size) {
    struct subscriber *self = subscriber_of(upstreams);
    self->size = size;
    EACH_RECORD(struct slot, slot, &self->slots)
        if (slot->index >= size)
            note_whole(slot);
}

static void on_end(struct upstreams *upstreams) {
    ev_break(upstreams->loop, EVBREAK_ALL);
}

static void add_parameters(const struct upstream *upstream, struct buffer *url) {
    job_add_parameters(subscriber_of(upstream->all)->errand, upstream->index, url);
}

static void on_tick(struct ev_loop *loop UNUSED, ev_timer *timer, int events UNUSED) {
    struct subscriber *self = CONTAINER_OF(timer, struct subscriber, ticker);
    EACH_RECORD(struct slot, slot, &self->slots)
        if (completeness_tick(&slot->completeness, clock_steady_ms()))
            note_change(slot, SHORT_DROPPED, 0);
    chain_tick(self->driver.chain, self->silent_ms);
    self->silent_ms += TICK_MS;
    flush(self);
}

static void follow_all(struct subscriber *self, size_t longest_event) {
    static const struct upstream_handlers handlers = {
        add_parameters, on_message, on_parting, on_end, on_open, on_pause, on_size};
    const struct job_config *config = self->config;
    self->upstreams = (struct upstreams){
        self->loop,           self->run,
        &config->whereabouts, &handlers,
        config->silence_ms,   .longest_message = config->compress ? LONGEST_BATCH : longest_event};
    upstreams_open(&self->upstreams);
    ev_timer_init(&self->ticker, on_tick, 0, TICK_MS / 1000.0);
    ev_timer_start(self->loop, &self->ticker);
    loop_run(self->loop, self->run, true);
    upstreams_close(&self->upstreams);
}

void job_subscribe(struct errand *errand) {
    struct subscriber self = {errand,
                              errand->config,
                              errand->run,
                              loop_new(),
                              .driver = {.input = errand->input, .writer = errand->writer},
                              .slots = table_new(sizeof(struct slot)),
                              .size = INT64_MAX};
    struct error err;
    self.driver.chain = job_compile(errand, driver_host(&self.driver), &err);
    self.intake = intake_new(self.driver.chain);
    self.run->counters.upstreams++;
    follow_all(&self, (size_t)errand->settings->event.max_bytes);
    intake_free(self.intake);
    driver_finish(&self.driver);
    ev_loop_destroy(self.loop);
    buffer_free(&self.lines);
    buffer_free(&self.unpacked);
    EACH_RECORD(struct slot, slot, &self.slots)
        buffer_free(&slot->address);
    table_free(&self.slots);
}
