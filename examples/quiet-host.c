/* An operator for "mantis-stage call": reports each key that has had no event for some seconds.
 *
 *     cc -shared -fPIC -o quiet-host.so quiet-host.c
 *     mantis-stage key-by host call quiet-host.so:quiet_host --with 30 --time ts
 *
 * writes, 30 seconds after a host's last event,
 *
 *     {"quiet":["web-1"],"last_seen":1714564800000,"events":12}
 */
#include <inttypes.h>
#include <mantis-call.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_WAIT_S = 365 * 86400, ROW_WITHOUT_KEY = 128 };

struct settings {
    int64_t wait_ms;
};

struct host {
    int64_t last_seen, events;
};

static int fail(struct mantis_call *call, const char *cause) {
    call->error = cause;
    return MANTIS_FAIL;
}

static int start(struct mantis_call *call) {
    char *end;
    const int64_t seconds = strtoll(call->parameter, &end, 10);
    if (*end != '\0' || seconds < 1 || seconds > LONGEST_WAIT_S)
        return fail(call, "--with takes a number of seconds, such as --with 30");
    struct settings *settings = malloc(sizeof *settings);
    if (!settings)
        return fail(call, "out of memory");
    settings->wait_ms = 1000 * seconds;
    call->data = settings;
    return MANTIS_OK;
}

static int hear(struct mantis_call *call, const char *event, size_t length) {
    (void)event;
    (void)length;
    const struct settings *settings = call->data;
    struct host *host = call->state(call, sizeof *host);
    if (!host) /* The event has been counted as dropped. */
        return MANTIS_OK;
    if (host->events++ == 0 || call->time > host->last_seen) /* Events may be out of order. */
        host->last_seen = call->time;
    call->set_timer(call, host->last_seen + settings->wait_ms);
    return MANTIS_OK;
}

static int report(struct mantis_call *call) {
    if (call->ending) /* The end of input sets off every timer, but these hosts were not quiet. */
        return MANTIS_OK;
    const struct host *host = call->state(call, sizeof *host);
    const size_t room = strlen(call->key) + ROW_WITHOUT_KEY;
    char *row = malloc(room);
    if (!row)
        return fail(call, "out of memory");
    snprintf(row, room, "{\"quiet\":%s,\"last_seen\":%" PRId64 ",\"events\":%" PRId64 "}",
             call->key, host->last_seen, host->events);
    call->emit(call, row, strlen(row));
    free(row);
    call->forget(call); /* A host that comes back starts afresh. */
    return MANTIS_OK;
}

static int stop(struct mantis_call *call) {
    free(call->data);
    return MANTIS_OK;
}

const struct mantis_function quiet_host = {
    .version = MANTIS_CALL_VERSION,
    .init = start,
    .apply = hear,
    .timer = report,
    .close = stop,
};
