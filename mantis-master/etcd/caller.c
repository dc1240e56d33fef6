#include "mantis-master/etcd/caller.h"

#include <poll.h>
#include <stdlib.h>

#include "libcommon/base/alloc.h"
#include "libcommon/net/loop.h"
#include "libcommon/time/clock.h"

enum { ROUND_PAUSE_MS = 50, SHORTEST_TRY_MS = 250 };

/* Without it, a member that is cut off from the others would keep us waiting. */
static const char *needs_leader = "Grpc-Metadata-hasleader: true";

struct attempt {
    struct caller *caller;
    struct exchange *exchange;
    json_t *reply;
};

void caller_open(struct caller *caller, const struct store_options *options) {
    *caller = (struct caller){options, loop_new(),
                              .causes = xcalloc(options->endpoints.count, sizeof(struct error))};
    caller->client = client_new(caller->loop, NULL, options->ca_file);
    client_set_certificate(caller->client, options->certificate, options->key);
}

void caller_close(struct caller *caller) {
    client_free(caller->client);
    ev_loop_destroy(caller->loop);
    free(caller->causes);
}

/* A member that is a learner, is behind with its work, or has lost the call answers with 4xx too.
 * Only the words tell a busy etcd from a full one. */
static bool is_final(int code, const char *words) {
    return code != ETCD_CANCELLED && code != ETCD_FAILED_PRECONDITION &&
           !strstr(words, "too many requests");
}

/* The calls that are streams put their error in a member, and may have sent 200 before it. */
static void take_failure(struct attempt *attempt, const struct outcome *outcome,
                         const json_t *reply) {
    struct caller *caller = attempt->caller;
    struct error *cause = &caller->causes[caller->current];
    const json_t *inner = json_object_get(reply, "error");
    const char *words = message_string(json_is_object(inner) ? inner : reply, "message");
    if (words)
        error_set(cause, "%s", words);
    else if (outcome_is_success(outcome) || outcome->status == 404)
        error_set(cause, "what answers is not etcd, or its JSON gateway is turned off");
    else
        outcome_explain(outcome, cause);
    const int code = (int)message_integer(reply, "code");
    if (words && outcome->status / 100 == 4 && outcome->status != 408 && is_final(code, words))
        caller->refusal = code;
    if (outcome->is_too_long)
        caller->refusal = ETCD_EXHAUSTED;
    caller->closed += outcome->unreachable;
    caller->went_unanswered |= !caller->refusal && exchange_was_sent(attempt->exchange);
}

static void on_done(void *context, const struct outcome *outcome) {
    struct attempt *attempt = context;
    json_t *reply = outcome->fault ? NULL : message_parse(outcome->body, &(struct error){0});
    json_t *result = json_object_get(reply, "result");
    if (outcome_is_success(outcome) && json_object_get(result ? result : reply, "header"))
        attempt->reply = json_incref(result ? result : reply);
    else
        take_failure(attempt, outcome, reply);
    json_decref(reply);
    ev_break(attempt->caller->loop, EVBREAK_ALL);
}

static json_t *try_once(struct caller *caller, const char *path, struct text body,
                        int64_t timeout_ms) {
    const struct address *endpoint = &caller->options->endpoints.list[caller->current];
    struct attempt attempt = {.caller = caller};
    struct buffer url = {0};
    buffer_printf(&url, "%sv3/%s", endpoint->url, path);
    ev_now_update(caller->loop);
    attempt.exchange = exchange_start(caller->client, (struct exchange_spec){
                                                          endpoint,
                                                          url.data,
                                                          &body,
                                                          .headers = {&needs_leader, 1},
                                                          .timeout_ms = timeout_ms,
                                                          .is_relayed = true,
                                                          .context = &attempt,
                                                          .on_done = on_done,
                                                      });
    ev_run(caller->loop, 0);
    buffer_free(&url);
    return attempt.reply;
}

/* libcurl's words are all that there is to go by. */
static const char *advice_on(const struct store_options *options, const char *causes) {
    const bool has_tls = text_starts_with(text_of(options->endpoints.list->url), TEXT("https"));
    if (!has_tls && (strstr(causes, "Empty reply") || strstr(causes, "reset by peer")))
        return "; if it speaks TLS, write etcds://";
    if (strstr(causes, "certificate problem"))
        return "; see --etcd-ca";
    return strstr(causes, " alert ") ? "; see --etcd-cert" : "";
}

static void explain(const struct caller *caller, size_t tries, struct error *err) {
    const struct addresses *endpoints = &caller->options->endpoints;
    if (caller->refusal) {
        error_set(err, "etcd refuses: %s", caller->causes[caller->current].message);
        return;
    }
    struct buffer words = {0};
    for (size_t ago = (size_t)time_min((int64_t)tries, (int64_t)endpoints->count); ago > 0; ago--) {
        const size_t i = (caller->current + endpoints->count - ago) % endpoints->count;
        buffer_printf(&words, "%s%s: %s", words.length ? "; " : "", endpoints->list[i].text,
                      caller->causes[i].message);
    }
    error_set(err, "etcd does not answer, or has no quorum (%s)%s", words.data,
              advice_on(caller->options, words.data));
    buffer_free(&words);
}

/* Returns whether another is worth while. */
static bool end_round(struct caller *caller, struct call_times *patience) {
    if (2 * caller->closed > caller->options->endpoints.count)
        return false;
    caller->closed = 0;
    patience->each_ms = time_min(2 * patience->each_ms, patience->in_all_ms);
    poll(NULL, 0, ROUND_PAUSE_MS);
    return true;
}

static json_t *try_in_turn(struct caller *caller, const char *path, struct text body,
                           struct call_times patience, struct error *err) {
    const size_t endpoints = caller->options->endpoints.count;
    const int64_t deadline = clock_steady_ms() + patience.in_all_ms;
    size_t tries = 0;
    do {
        const int64_t left = time_max(SHORTEST_TRY_MS, deadline - clock_steady_ms());
        json_t *reply = try_once(caller, path, body, time_min(patience.each_ms, left));
        if (reply)
            return reply;
        if (caller->refusal)
            break;
        caller->current = (caller->current + 1) % endpoints;
    } while ((++tries % endpoints != 0 || end_round(caller, &patience)) &&
             clock_steady_ms() < deadline);
    explain(caller, tries, err);
    return NULL;
}

json_t *caller_call(struct caller *caller, const char *path, json_t *request,
                    struct call_times patience, struct error *err) {
    struct buffer body = {0};
    message_write(&body, request);
    json_decref(request);
    caller->closed = 0;
    caller->refusal = 0;
    caller->went_unanswered = false;
    json_t *reply = try_in_turn(caller, path, buffer_text(&body), patience, err);
    buffer_free(&body);
    return reply;
}
