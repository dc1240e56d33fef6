#include "mantis-cli/shared/session.h"

#include <inttypes.h>
#include <poll.h>
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

#include "libcommon/base/alloc.h"
#include "libcommon/base/random.h"
#include "libcommon/base/utf8.h"
#include "libcommon/net/form.h"
#include "libcommon/net/loop.h"
#include "libcommon/time/clock.h"
#include "mantis-cli/shared/plain.h"

enum {
    LEAST_PATIENCE_MS = 1000,
    WARN_AFTER_MS = 3000,
    STALL_MS = 20000,
    SHORTEST_PAUSE_MS = 5,
    BRISK_PAUSE_MS = 200,
    LONGEST_PAUSE_MS = 500,
};

#define OPTION(member) offsetof(struct session_options, member)

const struct option_spec session_option_specs[] = {
    {"json", OPT_FLAG, OPTION(json), .help = "print newline JSON, even on a terminal"},
    {"table", OPT_FLAG, OPTION(table), .help = "print a table, even in a pipe"},
    {"retry-for", OPT_DURATION, OPTION(retry_for_ms), "DUR|ever",
     .help = "keep trying this long while the master is away (default: 1s; 10s to submit; 15s "
             "in a failover; 10m while following a job)",
     .endless = "ever"},
    {0},
};

void session_close(struct session *session) {
    json_decref(session->reply);
    client_free(session->client);
    if (session->loop)
        ev_loop_destroy(session->loop);
}

static void abandon(struct session *session, const struct error *cause) {
    exchange_cancel(session->exchange);
    session->exchange = NULL;
    session->status = 0;
    session->was_unanswered = true;
    session->error = *cause;
}

static void on_silence(struct lookout *lookout, const struct error *cause) {
    struct session *session = CONTAINER_OF(lookout, struct session, lookout);
    abandon(session, cause);
    error_prefix(&session->error, session->link.addresses.list[session->link.current].text);
    session->may_pass = session->is_failing_over = true;
    ev_break(session->loop, EVBREAK_ALL);
}

/* A user who asks for patience may have only just started `mantis local`. */
static bool find_master(struct session *session) {
    struct master_link *link = &session->link;
    session->may_pass = session->options.retry_for_ms != OPTION_UNSET && !getenv("MANTIS_MASTER");
    if (link->addresses.count == 0 &&
        master_locate(link, NULL, session->arena, &session->error) < 0)
        return false;
    session->loop = loop_new();
    session->client = client_new(session->loop, link->token, link->ca_file);
    client_close_abruptly(session->client);
    session->lookout =
        (struct lookout){session->loop, session->client, link, .on_silence = on_silence};
    return true;
}

static bool is_away(const struct outcome *outcome) {
    return outcome_may_pass(outcome) &&
           (outcome->status < 500 || master_is_between_leaders(outcome));
}

static void on_piece(void *context, struct text bytes) {
    struct session *session = context;
    buffer_append_text(session->download, bytes);
    lookout_watch(&session->lookout, QUIET_CALL_MS);
}

static void on_done(void *context, const struct outcome *outcome) {
    struct session *session = context;
    session->was_unanswered = outcome->fault ? exchange_was_sent(session->exchange)
                                             : outcome->status == 502 || outcome->status == 504;
    session->exchange = NULL;
    session->status = outcome->fault ? 0 : outcome->status;
    session->may_pass = is_away(outcome);
    session->is_failing_over = master_is_between_leaders(outcome);
    lookout_stop(&session->lookout);
    ev_break(session->loop, EVBREAK_ALL);
    if (!outcome_is_success(outcome)) {
        master_explain(&session->link, outcome, &session->error);
    } else if (outcome->status <= 201 && !session->download &&
               !(session->reply = message_parse(outcome->body, &session->error))) {
        error_prefix(&session->error, "the reply is not a master's");
        error_prefix(&session->error, session->link.addresses.list[session->link.current].text);
        session->status = 0;
    }
}

static void await_reply(struct session *session, struct exchange_spec spec) {
    spec.stall_ms = STALL_MS;
    spec.context = session;
    spec.on_data = session->download ? on_piece : NULL;
    spec.on_done = on_done;
    json_decref(session->reply);
    session->reply = NULL;
    session->may_pass = session->is_failing_over = false;
    ev_now_update(session->loop);
    session->exchange = exchange_start(session->client, spec);
    lookout_watch(&session->lookout, QUIET_CALL_MS);
    ev_run(session->loop, 0);
    lookout_stop(&session->lookout);
    if (session->exchange)
        abandon(session, &(struct error){"the call was interrupted"});
}

bool session_try(struct session *session, struct call call) {
    if (!session->client && !find_master(session))
        return false;
    if (session->link.hint)
        master_try_next(&session->link);
    struct arena arena = {0};
    struct buffer body = {0};
    if (call.body)
        message_write(&body, call.body);
    const struct text text = buffer_text(&body);
    struct exchange_spec spec =
        master_request(&session->link, arena_printf(&arena, "/api/v1%s", call.path).data, &arena);
    spec.method = call.method;
    spec.body = call.body ? &text : call.archive;
    spec.media_type = call.archive ? "application/gzip" : NULL;
    spec.is_relayed = call.method != NULL; /* Or libcurl might repeat it, and not say. */
    if ((session->download = call.download))
        call.download->length = 0;
    await_reply(session, spec);
    buffer_free(&body);
    arena_free(&arena);
    return session->status / 100 == 2;
}

static int64_t patience_of(const struct session *session, const struct attempts *attempts) {
    if (session->options.retry_for_ms != OPTION_UNSET)
        return session->options.retry_for_ms;
    if (attempts->patience_ms > 0)
        return attempts->patience_ms;
    return time_max(session->patience_ms, attempts->saw_failover ? FAILOVER_MS : LEAST_PATIENCE_MS);
}

/* Each of several masters is tried once, however little patience there is. */
bool session_may_retry(struct session *session, struct attempts *attempts) {
    attempts->saw_failover |= session->is_failing_over;
    const int64_t now = clock_steady_ms(), limit = patience_of(session, attempts);
    if (attempts->count++ == 0)
        attempts->first_failure_at = now;
    const int64_t spent = now - attempts->first_failure_at;
    const bool has_untried = session->client && attempts->count < session->link.addresses.count;
    if (!session->may_pass || (spent >= limit && !has_untried))
        return false;
    if (spent >= WARN_AFTER_MS && !attempts->has_warned) {
        plain_report("%s; still trying", session->error.message);
        attempts->has_warned = true;
    }
    const int64_t longest_ms = spent < FAILOVER_MS ? BRISK_PAUSE_MS : LONGEST_PAUSE_MS;
    if (!has_untried && !session->link.hint)
        poll(NULL, 0, poll_timeout(time_min(2 * SHORTEST_PAUSE_MS + spent / 4, longest_ms)));
    if (session->client)
        master_try_next(&session->link);
    return true;
}

static bool finds_mark(struct session *session, struct call call) {
    return session_try(session, (struct call){.path = call.search}) &&
           call.has_mark(session->reply, call.mark);
}

static bool was_answered(const struct session *session) {
    return session->status / 100 == 2 || session->status / 100 == 4;
}

/* The earlier try may even land between the search and the next, which is then refused. */
static bool try_again_unless_done(struct session *session, struct call call) {
    if (finds_mark(session, call))
        return true;
    if (!was_answered(session))
        return false;
    const bool is_done = session_try(session, call);
    if (is_done || !was_answered(session))
        return is_done;
    const struct error refusal = session->error;
    const int status = session->status;
    if (finds_mark(session, call))
        return true;
    if (was_answered(session)) {
        session->error = refusal;
        session->status = status;
    }
    return false;
}

bool session_call(struct session *session, struct call call) {
    struct attempts attempts = {0};
    session->is_in_doubt = false;
    do {
        if (session->is_in_doubt && call.search ? try_again_unless_done(session, call)
                                                : session_try(session, call))
            return true;
        session->is_in_doubt |= call.method && !call.archive && session->was_unanswered;
    } while (session_may_retry(session, &attempts));
    if (session->is_in_doubt && !was_answered(session))
        error_prefix(&session->error, "this may or may not have been done; the last try met");
    return false;
}

bool session_get(struct session *session, const char *path) {
    return session_call(session, (struct call){.path = path});
}

int session_complain(const struct session *session) {
    const char *named = getenv("MANTIS_MASTER");
    const bool is_local = session->client && !(named && *named);
    plain_report("%s%s", session->error.message,
                 is_local && session->status == 0 ? "; is \"mantis local\" still running?" : "");
    return STATUS_FAILED;
}

int session_complain_of_usage(const struct session *session) {
    session_complain(session);
    return session->status == 400 ? STATUS_USAGE : STATUS_FAILED;
}

/* A name that is empty, or only dots, would lead to another route. A space matches nothing. */
const char *session_path(struct session *session, const char *collection, const char *name,
                         const char *rest) {
    struct buffer encoded = {0};
    form_encode(&encoded, text_of(name), "");
    const char *path =
        arena_printf(session->arena, "/%s/%.*s%s%s", collection, TEXT_FORMAT(buffer_text(&encoded)),
                     name[strspn(name, ".")] ? "" : "%20", rest)
            .data;
    buffer_free(&encoded);
    return path;
}

json_t *session_own(struct session *session, json_t *json) {
    return message_keep(session->arena, json);
}

json_t *session_keep_reply(struct session *session) {
    return session_own(session, json_incref(session->reply));
}

const char *user_name(struct arena *arena) {
    const struct passwd *entry = getpwuid(geteuid());
    return entry && !utf8_find_invalid(text_of(entry->pw_name))
               ? arena_copy(arena, text_of(entry->pw_name)).data
               : arena_printf(arena, "%u", geteuid()).data;
}

const char *new_mark(struct arena *arena) {
    return arena_printf(arena, "%016" PRIx64, random_seed()).data;
}

void pause_longer(int64_t *pause_ms) {
    *pause_ms = time_min(time_max(*pause_ms + *pause_ms / 5, SHORTEST_PAUSE_MS), LONGEST_PAUSE_MS);
    poll(NULL, 0, poll_timeout(*pause_ms));
}
