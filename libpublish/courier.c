/* The publisher's thread: it polls for subscriptions, and posts batches. */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/eventfd.h>

#include "libcommon/base/alloc.h"
#include "libcommon/json/string.h"
#include "libcommon/net/client.h"
#include "libcommon/net/form.h"
#include "libcommon/net/loop.h"
#include "libpublish/demand.h"

enum {
    FULL_BATCH = 256 << 10,
    LONGEST_POST = 1 << 20, /* What a publish source takes. */
    ENVELOPE = 128,         /* More than what goes round the events. */
    POLL_TIMEOUT_MS = 2000,
    POST_TIMEOUT_MS = 5000,
    FIRST_RETRY_MS = 100,
    SUBSCRIPTIONS_LAST_MS = 300000, /* While polls fail. */
    GATHER_MS = 2, /* Between rounds, so that a busy application need not wake us for each event. */
};

struct target {
    struct courier *courier;
    const struct address *address;
    const char *poll_url, *post_url;
    bool failing;
    struct exchange *post; /* One at a time, which keeps the events in order. */
    struct buffer body;
    struct text body_text;
    int64_t event_count, taken_before; /* The second: how many parcels came before its first. */
};

struct courier {
    struct mantis_publisher *publisher;
    struct arena arena;
    struct ev_loop *loop;
    struct client *client;
    struct demand demand;
    struct target *targets;
    size_t next_to_post;

    ev_io wake;
    ev_timer poller, gatherer;
    struct exchange *poll;
    struct target *polled;
    int64_t answered_at;

    struct parcel *oldest; /* Taken from the queue, in order. */
    int64_t taken;
    struct buffer event; /* The next to send, as an element of the envelope's list. */
    struct buffer spare;
};

static void send_batches(struct courier *self);

static void note_failure(struct target *target, const struct outcome *outcome) {
    struct mantis_publisher *publisher = target->courier->publisher;
    struct error cause;
    outcome_explain(outcome, &cause);
    if (!outcome->fault && outcome->status == 200)
        error_set(&cause, "this is not a publish source");
    target->failing = true;
    publisher_note_problem(publisher, "%s: %s", target->address->text, cause.message);
    publisher->refused = outcome->hopeless || outcome->status == 401 || outcome->status == 403 ||
                         outcome->status == 404;
}

static void on_posted(void *context, const struct outcome *outcome) {
    struct target *target = context;
    const bool taken = !outcome->fault && outcome->status / 100 == 2;
    target->post = NULL;
    if (!taken)
        note_failure(target, outcome);
    publisher_settle(target->courier->publisher, taken ? FATE_SENT : FATE_DROPPED,
                     target->event_count);
    send_batches(target->courier);
}

static struct parcel *take_parcel(struct courier *self) {
    if (!self->oldest) {
        for (struct parcel *parcel = atomic_exchange(&self->publisher->newest, NULL), *older;
             parcel; parcel = older) {
            older = parcel->next;
            parcel->next = self->oldest;
            self->oldest = parcel;
        }
    }
    struct parcel *parcel = self->oldest;
    self->oldest = parcel ? parcel->next : NULL;
    self->taken += parcel != NULL;
    return parcel;
}

static enum fate wrap(struct courier *self, const struct parcel *parcel) {
    buffer_reset(&self->spare);
    const enum fate fate = demand_apply(&self->demand, parcel, &self->spare);
    if (fate != FATE_SENT)
        return fate;
    buffer_append_text(&self->event, TEXT("{\"id\":1,\"data\":"));
    string_write(&self->event, buffer_text(&self->spare));
    buffer_append_byte(&self->event, '}');
    if (self->event.length <= LONGEST_POST - ENVELOPE)
        return FATE_SENT;
    buffer_reset(&self->event);
    publisher_note_problem(self->publisher,
                           "an event was rejected: it would not fit in a request of 1 MiB");
    return FATE_REJECTED;
}

/* Gives up after a while even if more is queued, so that polls and replies get their turn. */
static bool has_event(struct courier *self, size_t *patience) {
    for (struct parcel *parcel;
         self->event.length == 0 && *patience > 0 && (parcel = take_parcel(self)); --*patience) {
        const enum fate fate = wrap(self, parcel);
        parcel_free(self->publisher, parcel);
        if (fate != FATE_SENT)
            publisher_settle(self->publisher, fate, 1);
    }
    return self->event.length > 0;
}

static void post_batch(struct courier *self, struct target *target, size_t *patience) {
    struct buffer *body = &target->body;
    target->taken_before = self->taken - 1;
    body->length = 0;
    buffer_printf(
        body, "{\"ts\":%" PRId64 ",\"originServer\":\"origin\",\"eventList\":", clock_wall_ms());
    for (target->event_count = 0;
         has_event(self, patience) &&
         (target->event_count == 0 || body->length + self->event.length <= FULL_BATCH);
         target->event_count++) {
        buffer_append_byte(body, target->event_count == 0 ? '[' : ',');
        buffer_append_text(body, buffer_text(&self->event));
        buffer_reset(&self->event);
    }
    buffer_append_text(body, TEXT("]}"));
    target->body_text = buffer_text(body);
    target->post = exchange_start(
        self->client, (struct exchange_spec){target->address, target->post_url, &target->body_text,
                                             .timeout_ms = POST_TIMEOUT_MS, .context = target,
                                             .on_done = on_posted});
}

/* The next in turn that is free. One that is failing is passed over, unless they all are. */
static struct target *free_target(struct courier *self) {
    const size_t count = self->publisher->addresses.count;
    bool all_failing = true;
    for (size_t i = 0; i < count; i++)
        all_failing &= self->targets[i].failing;
    for (size_t i = 0; i < count; i++) {
        struct target *target = &self->targets[(self->next_to_post + i) % count];
        if (!target->post && (all_failing || !target->failing))
            return target;
    }
    return NULL;
}

static int64_t count_dealt_with(const struct courier *self) {
    int64_t count = self->taken - (self->event.length > 0);
    for (size_t i = 0; i < self->publisher->addresses.count; i++)
        if (self->targets[i].post && self->targets[i].taken_before < count)
            count = self->targets[i].taken_before;
    return count;
}

static void send_batches(struct courier *self) {
    size_t patience = 4096;
    struct target *target;
    while ((target = free_target(self)) && has_event(self, &patience)) {
        post_batch(self, target, &patience);
        self->next_to_post = (size_t)(target - self->targets) + 1;
    }
    self->gatherer.repeat = patience == 0 ? 1e-6 : patience < 4096 ? GATHER_MS / 1000.0 : 0;
    ev_timer_again(self->loop, &self->gatherer);
    self->publisher->dealt_with = count_dealt_with(self);
    publisher_note_progress(self->publisher);
}

static void on_gathered(struct ev_loop *loop UNUSED, ev_timer *timer, int events UNUSED) {
    send_batches(CONTAINER_OF(timer, struct courier, gatherer));
}

static void on_wake(struct ev_loop *loop, ev_io *watcher, int events UNUSED) {
    struct courier *self = CONTAINER_OF(watcher, struct courier, wake);
    eventfd_read(watcher->fd, &(eventfd_t){0});
    if (self->publisher->closing)
        ev_break(loop, EVBREAK_ALL);
    else if (!ev_is_active(&self->gatherer))
        send_batches(self);
}

static void poll_in(struct courier *self, int64_t ms) {
    self->poller.repeat = (double)ms / 1000;
    ev_timer_again(self->loop, &self->poller);
}

static void on_polled(void *context, const struct outcome *outcome) {
    struct courier *self = context;
    struct mantis_publisher *publisher = self->publisher;
    const int64_t now = clock_steady_ms();
    self->poll = NULL;
    if (!outcome->fault && outcome->status == 200 && demand_update(&self->demand, outcome->body)) {
        self->polled->failing = false;
        publisher->refused = false;
        self->answered_at = now;
        publisher->polls++;
    } else {
        note_failure(self->polled, outcome);
        if (now - self->answered_at > SUBSCRIPTIONS_LAST_MS)
            demand_update(&self->demand, TEXT("{\"subscriptionList\":[]}"));
    }
    const bool starting =
        publisher->polls == 0 && now - self->answered_at < publisher->options.poll_ms * 3;
    poll_in(self, starting ? time_min(FIRST_RETRY_MS, publisher->options.poll_ms)
                           : publisher->options.poll_ms);
    send_batches(self);
}

static void on_poll_due(struct ev_loop *loop, ev_timer *timer, int events UNUSED) {
    struct courier *self = CONTAINER_OF(timer, struct courier, poller);
    ev_timer_stop(loop, timer);
    self->polled = &self->targets[(size_t)(self->polled + 1 - self->targets) %
                                  self->publisher->addresses.count];
    self->poll = exchange_start(
        self->client, (struct exchange_spec){self->polled->address, self->polled->poll_url,
                                             .timeout_ms = POLL_TIMEOUT_MS, .context = self,
                                             .on_done = on_polled});
}

static struct target target_of(struct courier *self, const struct address *address) {
    struct text base = text_of(address->url);
    base.length -= text_end(base)[-1] == '/';
    self->spare.length = 0;
    buffer_printf(&self->spare, "%.*s/", TEXT_FORMAT(base));
    if (self->publisher->options.app)
        form_add(&self->spare, "app", text_of(self->publisher->options.app));
    return (struct target){
        self, address, arena_copy(&self->arena, buffer_text(&self->spare)).data,
        .post_url = arena_printf(&self->arena, "%.*s/api/v1/events", TEXT_FORMAT(base)).data};
}

static void work(struct courier *self) {
    struct mantis_publisher *publisher = self->publisher;
    const struct addresses addresses = publisher->addresses;
    demand_open(&self->demand, publisher);
    self->loop = loop_new();
    self->client = client_new(self->loop, publisher->token, publisher->options.ca_file);
    self->targets = arena_alloc(&self->arena, addresses.count * sizeof *self->targets);
    for (size_t i = 0; i < addresses.count; i++)
        self->targets[i] = target_of(self, &addresses.list[i]);
    self->polled = &self->targets[addresses.count - 1];
    self->answered_at = clock_steady_ms();
    ev_io_init(&self->wake, on_wake, publisher->wake_fd, EV_READ);
    ev_io_start(self->loop, &self->wake);
    ev_timer_init(&self->gatherer, on_gathered, 0, 0);
    ev_timer_init(&self->poller, on_poll_due, 0, 0);
    ev_timer_start(self->loop, &self->poller);
    ev_run(self->loop, 0);
}

static void clean_up(struct courier *self) {
    exchange_cancel(self->poll);
    for (size_t i = 0; i < self->publisher->addresses.count; i++) {
        exchange_cancel(self->targets[i].post);
        buffer_free(&self->targets[i].body);
    }
    for (struct parcel *parcel; (parcel = take_parcel(self));)
        parcel_free(self->publisher, parcel);
    client_free(self->client);
    ev_loop_destroy(self->loop);
    demand_close(&self->demand);
    buffer_free(&self->event);
    buffer_free(&self->spare);
    arena_free(&self->arena);
}

/* If memory runs out, the application carries on without us. What we hold is left alone then, since
 * we may have been in the middle of changing it. */
void *courier_run(void *context) {
    struct mantis_publisher *publisher = context;
    jmp_buf recovery;
    on_out_of_memory(&recovery);
    if (setjmp(recovery) == 0) {
        struct courier self = {.publisher = publisher};
        work(&self);
        clean_up(&self);
    } else {
        publisher->broken = true;
        publisher->refused = true;
        publisher_set_wanted(publisher, table_new(0));
        publisher_note_problem(publisher, "memory ran out, so nothing more is published");
    }
    return NULL;
}
