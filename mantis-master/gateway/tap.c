#include "mantis-master/gateway/tap.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "libcommon/base/alloc.h"
#include "libcommon/net/dial.h"
#include "libcommon/net/form.h"
#include "libcommon/net/timer.h"
#include "mantis-master/gateway/resolver.h"

enum { AT_A_TIME = 64 << 10, LONGEST_REFUSAL = 4 << 10, NOTICE_EVERY_MS = 250 };
enum { WARN_AT_FAILURE = 7 }; /* By then the master will as a rule have replaced a dead worker. */

static struct gateway *gateway_of(const struct tap *tap) {
    return tap->broadcast->gateway;
}

static void await(struct tap *tap, int events) {
    ev_io_stop(gateway_of(tap)->loop, &tap->socket);
    ev_io_modify(&tap->socket, events);
    ev_io_start(gateway_of(tap)->loop, &tap->socket);
}

static void hang_up(struct tap *tap) {
    struct gateway *gateway = gateway_of(tap);
    ev_io_stop(gateway->loop, &tap->socket);
    if (tap_is_connected(tap))
        close(tap->socket.fd);
    tap->socket.fd = -1;
    buffer_free(&tap->talk);
    sse_reader_restart(&tap->reader);
    count_large_bytes(&gateway->large_bytes_in, &tap->large_bytes, 0);
}

static void end(struct tap *tap) {
    hang_up(tap);
    tap->state = TAP_ENDED;
    broadcast_review(tap->broadcast);
}

static void try_later(struct tap *tap, const char *cause) {
    struct error words;
    error_set(&words, "cannot subscribe to the worker at %s: %.500s; trying again",
              tap->address.text, cause);
    hang_up(tap);
    tap->state = TAP_IDLE;
    const int64_t wait_ms =
        backoff_ms(tap->failures, random_fraction(&(struct random){random_seed()}));
    timer_fire_in(gateway_of(tap)->loop, &tap->retry, (double)wait_ms / 1000);
    if (++tap->failures == WARN_AT_FAILURE)
        broadcast_warn(tap->broadcast, words.message);
    broadcast_review(tap->broadcast);
}

static void write_request(struct tap *tap) {
    buffer_printf(&tap->talk, "GET /?metaMessagesSec=%d%s", NOTICE_EVERY_MS,
                  tap->broadcast->parameters);
    form_add(&tap->talk, JOB_PARAMETER, text_of(tap->job));
    buffer_printf(&tap->talk, " HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer %s\r\n\r\n",
                  tap->address.text, gateway_of(tap)->master->stream_token);
}

static void call(struct tap *tap) {
    struct address address = tap->address;
    struct error err = {"its host's name has no address"};
    address.host = resolver_find(gateway_of(tap)->resolver, address.host, tap->failures);
    const int fd = address.host ? dial_begin(&address, 0, &err) : -1;
    if (fd < 0) {
        try_later(tap, err.message);
        return;
    }
    tap->state = TAP_ASKING;
    write_request(tap);
    ev_io_set(&tap->socket, fd, EV_WRITE);
    await(tap, EV_WRITE);
}

static void ask(struct tap *tap) {
    struct buffer *request = &tap->talk;
    const ssize_t count = send(tap->socket.fd, request->data, request->length, MSG_NOSIGNAL);
    if (count < 0 && errno != EAGAIN) {
        try_later(tap, strerror(errno));
        return;
    }
    if (count > 0)
        memmove(request->data, request->data + count, request->length -= (size_t)count);
    tap->state = request->length > 0 ? TAP_ASKING : TAP_AWAITING;
    await(tap, request->length > 0 ? EV_WRITE : EV_READ);
}

static void give_up(struct tap *tap, int status, struct text reason) {
    struct error words;
    error_set(&words, "%.*s", TEXT_FORMAT(text_trim(reason)));
    broadcast_fail(tap->broadcast, status, words.message);
    end(tap);
}

static void take_message(struct tap *tap, struct sse_message message) {
    int64_t dropped = 1;
    if (message.kind == SSE_TOO_LONG ||
        (message.kind == SSE_DATA && sse_read_drop_notice(message.text, &dropped) &&
         dropped <= UINT32_MAX)) /* No worker is trusted to leave room for a sum. */
        journal_miss(&tap->broadcast->journal, dropped);
    else if (message.kind == SSE_DATA)
        broadcast_take(tap->broadcast, message.text);
    else if (message.kind == SSE_ERROR)
        give_up(tap, 400, message.text);
    else if (text_equals(message.text, TEXT("end")))
        end(tap);
}

static void take_stream(struct tap *tap, struct text bytes) {
    struct gateway *gateway = gateway_of(tap);
    for (struct sse_message message;
         tap->state == TAP_FLOWING && sse_read(&tap->reader, &bytes, &message);) {
        take_message(tap, message);
        if (message.text.length > SMALL_EVENT || message.kind == SSE_TOO_LONG)
            sse_reader_shed(&tap->reader);
    }
    if (tap->reader.line.length > SMALL_EVENT && gateway->large_bytes_in > LARGE_EVENTS_BUDGET)
        sse_reader_shed(&tap->reader);
    count_large_bytes(&gateway->large_bytes_in, &tap->large_bytes, tap->reader.line.length);
    broadcast_announce(tap->broadcast);
}

/* It is never in chunks. A refusal's body ends with the connection. */
static void take_reply(struct tap *tap, struct text bytes) {
    buffer_append_text(&tap->talk, bytes);
    const struct text reply = buffer_text(&tap->talk);
    const char *gap = memmem(reply.data, reply.length, "\r\n\r\n", 4);
    const struct text body = gap ? text_between(gap + 4, text_end(reply)) : TEXT("");
    struct error cause;
    if (gap && text_starts_with(reply, TEXT("HTTP/1.1 200"))) {
        tap->state = TAP_FLOWING;
        tap->failures = 0;
        take_stream(tap, text_from(bytes, bytes.length - body.length));
        buffer_free(&tap->talk);
    } else if (bytes.length > 0 && reply.length < LONGEST_REFUSAL) {
        return;
    } else if (text_starts_with(reply, TEXT("HTTP/1.1 4"))) {
        give_up(tap, text_starts_with(reply, TEXT("HTTP/1.1 400")) ? 400 : 502, body);
    } else {
        error_set(&cause, "%.*s", TEXT_FORMAT(text_trim(body)));
        try_later(tap, body.length > 0 ? cause.message : "it does not answer in plain HTTP");
    }
}

static void read_some(struct tap *tap) {
    char bytes[AT_A_TIME];
    const ssize_t count = read(tap->socket.fd, bytes, sizeof bytes);
    if (count < 0 && errno != EAGAIN)
        try_later(tap, strerror(errno));
    else if (count >= 0 && tap->state == TAP_AWAITING)
        take_reply(tap, (struct text){bytes, (size_t)count});
    else if (count == 0)
        try_later(tap, "it has closed the connection");
    else if (count > 0)
        take_stream(tap, (struct text){bytes, (size_t)count});

    if (tap_is_connected(tap) && count == sizeof bytes)
        rota_press(&gateway_of(tap)->rota, &tap->task);
    else if (tap_is_connected(tap))
        ev_io_start(gateway_of(tap)->loop, &tap->socket);
}

static void attend(struct task *task) {
    struct tap *tap = CONTAINER_OF(task, struct tap, task);
    if (tap->state == TAP_IDLE)
        call(tap);
    else if (tap->state == TAP_ASKING)
        ask(tap);
    else
        read_some(tap);
}

static void on_ready(struct ev_loop *loop, ev_io *socket, int events UNUSED) {
    struct tap *tap = CONTAINER_OF(socket, struct tap, socket);
    ev_io_stop(loop, socket);
    rota_add(&gateway_of(tap)->rota, &tap->task);
}

static void on_retry(struct ev_loop *loop UNUSED, ev_timer *timer, int events UNUSED) {
    struct tap *tap = CONTAINER_OF(timer, struct tap, retry);
    rota_add(&gateway_of(tap)->rota, &tap->task);
}

void tap_open(struct tap *tap, struct broadcast *broadcast, const char *job,
              const struct contact *contact) {
    *tap = (struct tap){broadcast, .wanted_until = NEVER, .task = {.run = attend},
                        .reader = {.longest = LONGEST_EVENT}};
    tap->job = arena_copy(&tap->arena, text_of(job)).data;
    tap->address = contact_address(contact, false, &tap->arena);
    ev_io_init(&tap->socket, on_ready, -1, 0);
    ev_timer_init(&tap->retry, on_retry, 0, 0);
    broadcast->gateway->tap_count++;
    rota_add(&broadcast->gateway->rota, &tap->task);
}

void tap_close(struct tap *tap) {
    struct gateway *gateway = gateway_of(tap);
    hang_up(tap);
    rota_cancel(&gateway->rota, &tap->task);
    ev_timer_stop(gateway->loop, &tap->retry);
    sse_reader_free(&tap->reader);
    arena_free(&tap->arena);
    gateway->tap_count--;
}
