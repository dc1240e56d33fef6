#include "libcommon/net/client.h"

#include <curl/curl.h>
#include <stdlib.h>
#include <unistd.h>

#include "libcommon/base/alloc.h"
#include "libcommon/net/pace.h"
#include "libcommon/net/timer.h"

enum { CONNECT_TIMEOUT_MS = 5000, USUAL_LONGEST_REPLY = 16 << 20, LONGEST_COMPLAINT = 900 };

struct client {
    struct ev_loop *loop;
    CURLM *multi;
    ev_timer timer;
    const char *token, *ca_file, *certificate, *key;
    bool closes_abruptly;
};

struct exchange {
    struct client *client;
    CURL *easy;
    struct exchange_spec spec;
    struct curl_slist *headers;
    struct buffer body;
    bool is_paused, was_sent, is_too_long, is_concluding;
    char fault[CURL_ERROR_SIZE];
};

int exchange_status(const struct exchange *exchange) {
    long status = 0;
    curl_easy_getinfo(exchange->easy, CURLINFO_RESPONSE_CODE, &status);
    return (int)status;
}

const char *exchange_media_type(const struct exchange *exchange) {
    const char *type = NULL;
    curl_easy_getinfo(exchange->easy, CURLINFO_CONTENT_TYPE, &type);
    return type;
}

bool exchange_was_sent(const struct exchange *exchange) {
    return exchange->was_sent;
}

void exchange_set_paused(struct exchange *exchange, bool paused) {
    if (exchange->is_paused == paused)
        return;
    exchange->is_paused = paused;
    curl_easy_pause(exchange->easy, paused ? CURLPAUSE_RECV : CURLPAUSE_CONT);
}

void exchange_cancel(struct exchange *exchange) {
    if (!exchange || exchange->is_concluding)
        return;
    curl_multi_remove_handle(exchange->client->multi, exchange->easy);
    curl_easy_cleanup(exchange->easy);
    curl_slist_free_all(exchange->headers);
    buffer_free(&exchange->body);
    free(exchange);
}

static const char *unix_path_of(const struct exchange *exchange) {
    return exchange->spec.address ? exchange->spec.address->unix_path : NULL;
}

static bool lacks_proof(const struct exchange *exchange) {
    const char *proof = exchange->spec.proof;
    const struct text body = buffer_text(&exchange->body);
    return proof && exchange_status(exchange) / 100 == 2 &&
           !memmem(body.data, body.length, proof, strlen(proof));
}

/* For a unix socket, libcurl would name the host and port of the URL, which mean nothing. */
static const char *fault_of(const struct exchange *exchange, CURLcode result) {
    if (result == CURLE_OK)
        return lacks_proof(exchange) ? "the answer does not say that it was done" : NULL;
    if (exchange->is_too_long)
        return "the answer is too long";
    if (result == CURLE_ABORTED_BY_CALLBACK ||
        (result == CURLE_COULDNT_CONNECT && exchange->was_sent))
        return "the connection was closed";
    const bool misleading = result == CURLE_COULDNT_CONNECT && unix_path_of(exchange);
    return exchange->fault[0] && !misleading ? exchange->fault : curl_easy_strerror(result);
}

static bool is_hopeless(CURLcode result) {
    return result == CURLE_PEER_FAILED_VERIFICATION || result == CURLE_SSL_CACERT_BADFILE ||
           result == CURLE_SSL_CERTPROBLEM || result == CURLE_URL_MALFORMAT;
}

static void conclude(struct exchange *exchange, CURLcode result) {
    curl_off_t retry_after = 0;
    curl_easy_getinfo(exchange->easy, CURLINFO_RETRY_AFTER, &retry_after);
    struct curl_header *etag = NULL;
    curl_easy_header(exchange->easy, "ETag", 0, CURLH_HEADER, -1, &etag);
    const struct outcome outcome = {
        .status = exchange_status(exchange),
        .fault = fault_of(exchange, result),
        .hopeless = is_hopeless(result),
        .body = buffer_text(&exchange->body),
        .etag = etag ? etag->value : NULL,
        .retry_after_ms = retry_after < 3600 ? 1000 * retry_after : 3600000,
        .unreachable = result == CURLE_COULDNT_CONNECT,
        .is_too_long = exchange->is_too_long,
    };
    exchange->is_concluding = true;
    exchange->spec.on_done(exchange->spec.context, &outcome);
    exchange->is_concluding = false;
    exchange_cancel(exchange);
}

static void act(struct client *client, curl_socket_t fd, int events) {
    int count;
    curl_multi_socket_action(client->multi, fd, events, &count);
    for (const CURLMsg *message; (message = curl_multi_info_read(client->multi, &count));) {
        char *exchange;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &exchange);
        conclude((struct exchange *)exchange, message->data.result);
    }
}

static void on_ready(struct ev_loop *loop UNUSED, ev_io *watcher, int events) {
    act(watcher->data, watcher->fd,
        (events & EV_READ ? CURL_CSELECT_IN : 0) | (events & EV_WRITE ? CURL_CSELECT_OUT : 0));
}

static void on_timer(struct ev_loop *loop UNUSED, ev_timer *timer, int events UNUSED) {
    act(CONTAINER_OF(timer, struct client, timer), CURL_SOCKET_TIMEOUT, 0);
}

static int watch_socket(CURL *easy UNUSED, curl_socket_t fd, int what, void *context, void *known) {
    struct client *client = context;
    ev_io *watcher = known;
    if (watcher)
        ev_io_stop(client->loop, watcher);
    if (what == CURL_POLL_REMOVE) {
        free(watcher);
        return 0;
    }
    if (!watcher && !(watcher = malloc(sizeof *watcher)))
        return -1;
    curl_multi_assign(client->multi, fd, watcher);
    ev_io_init(watcher, on_ready, fd,
               (what & CURL_POLL_IN ? EV_READ : 0) | (what & CURL_POLL_OUT ? EV_WRITE : 0));
    watcher->data = client;
    ev_io_start(client->loop, watcher);
    return 0;
}

static int set_timer(CURLM *multi UNUSED, long timeout_ms, void *context) {
    struct client *client = context;
    if (timeout_ms >= 0)
        timer_fire_in(client->loop, &client->timer, (double)timeout_ms / 1000);
    else
        ev_timer_stop(client->loop, &client->timer);
    return 0;
}

struct client *client_new(struct ev_loop *loop, const char *token, const char *ca_file) {
    struct client *client = xcalloc(1, sizeof *client);
    curl_global_init(CURL_GLOBAL_DEFAULT);
    *client = (struct client){loop, curl_multi_init(), .token = token, .ca_file = ca_file};
    if (!client->multi)
        out_of_memory();
    ev_timer_init(&client->timer, on_timer, 0, 0);
    curl_multi_setopt(client->multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
    curl_multi_setopt(client->multi, CURLMOPT_SOCKETDATA, client);
    curl_multi_setopt(client->multi, CURLMOPT_TIMERFUNCTION, set_timer);
    curl_multi_setopt(client->multi, CURLMOPT_TIMERDATA, client);
    return client;
}

void client_set_certificate(struct client *client, const char *certificate, const char *key) {
    client->certificate = certificate;
    client->key = key;
}

int client_check_files(const char *ca_file, const char *certificate, const char *key,
                       struct error *err) {
    const char *const files[] = {ca_file, certificate, key};
    for (size_t i = 0; i < COUNT_OF(files); i++)
        if (files[i] && access(files[i], R_OK) < 0)
            return error_set_errno(err, "cannot read %s", files[i]);
    return 0;
}

void client_close_abruptly(struct client *client) {
    client->closes_abruptly = true;
}

void client_free(struct client *client) {
    if (!client)
        return;
    curl_multi_cleanup(client->multi);
    ev_timer_stop(client->loop, &client->timer);
    free(client);
}

static bool streams(const struct exchange *exchange) {
    const int status = exchange_status(exchange);
    return exchange->spec.on_data && (status == 200 || status == 206);
}

static size_t take_header(char *line, size_t one UNUSED, size_t length, void *context) {
    const struct exchange *exchange = context;
    if ((line[0] == '\r' || line[0] == '\n') && streams(exchange))
        exchange->spec.on_data(exchange->spec.context, TEXT(""));
    return length;
}

static size_t take_body(char *bytes, size_t one UNUSED, size_t length, void *context) {
    struct exchange *exchange = context;
    if (streams(exchange))
        exchange->spec.on_data(exchange->spec.context, (struct text){bytes, length});
    else if (exchange->body.length + length <= exchange->spec.longest_reply)
        buffer_append(&exchange->body, bytes, length);
    else
        exchange->is_too_long = true;
    return exchange->is_too_long ? 0 : length;
}

static void add_header(struct exchange *exchange, const char *header) {
    struct curl_slist *longer = curl_slist_append(exchange->headers, header);
    if (!longer)
        out_of_memory();
    exchange->headers = longer;
}

static void describe_body(struct exchange *exchange) {
    const struct exchange_spec *spec = &exchange->spec;
    curl_easy_setopt(exchange->easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)spec->body->length);
    curl_easy_setopt(exchange->easy, CURLOPT_POSTFIELDS, spec->body->data);
    bool has_type = false;
    for (size_t i = 0; i < spec->headers.count; i++)
        has_type |= !strncasecmp(spec->headers.items[i], "Content-Type:", strlen("Content-Type:"));
    struct buffer type = {0};
    buffer_printf(&type, "Content-Type: %s",
                  spec->media_type ? spec->media_type : "application/json");
    if (!has_type)
        add_header(exchange, type.data);
    buffer_free(&type);
    if (!spec->signer) /* libcurl would sign the header that it leaves out. */
        add_header(exchange, "Expect:");
}

static void describe_request(struct exchange *exchange) {
    const struct exchange_spec *spec = &exchange->spec;
    CURL *easy = exchange->easy;
    curl_easy_setopt(easy, CURLOPT_URL, spec->url);
    curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, spec->method);
    curl_easy_setopt(easy, CURLOPT_USERAGENT, "mantis/" MANTIS_VERSION);
    if (spec->body)
        describe_body(exchange);
    for (size_t i = 0; i < spec->headers.count; i++)
        add_header(exchange, spec->headers.items[i]);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, exchange->headers);
    if (spec->signer) {
        curl_easy_setopt(easy, CURLOPT_AWS_SIGV4, spec->signer->scope);
        curl_easy_setopt(easy, CURLOPT_USERNAME, spec->signer->key_id);
        curl_easy_setopt(easy, CURLOPT_PASSWORD, spec->signer->secret);
        curl_easy_setopt(easy, CURLOPT_PATH_AS_IS, 1L);
    }
}

static int on_socket(void *context, curl_socket_t fd, curlsocktype purpose UNUSED) {
    const struct client *client = context;
    if (client->closes_abruptly)
        setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1},
                   sizeof(struct linger));
    pace_socket(fd);
    return CURL_SOCKOPT_OK;
}

static void describe_connection(const struct exchange *exchange) {
    const struct client *client = exchange->client;
    CURL *easy = exchange->easy;
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
#if CURL_AT_LEAST_VERSION(7, 87, 0)
    /* Or to end an exchange would wait for a silent name server. */
    curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L);
#endif
    curl_easy_setopt(easy, CURLOPT_SOCKOPTFUNCTION, on_socket);
    curl_easy_setopt(easy, CURLOPT_SOCKOPTDATA, client);
    curl_easy_setopt(easy, CURLOPT_UNIX_SOCKET_PATH, unix_path_of(exchange));
    curl_easy_setopt(easy, CURLOPT_PROXY, exchange->spec.address ? "" : NULL);
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(easy, CURLOPT_BUFFERSIZE, 256L << 10);
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT_MS, (long)CONNECT_TIMEOUT_MS);
    curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, (long)exchange->spec.timeout_ms);
    curl_easy_setopt(easy, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(easy, CURLOPT_LOW_SPEED_TIME, (long)(exchange->spec.stall_ms + 999) / 1000);
    if (client->ca_file)
        curl_easy_setopt(easy, CURLOPT_CAINFO, client->ca_file);
    curl_easy_setopt(easy, CURLOPT_SSLCERT, client->certificate);
    curl_easy_setopt(easy, CURLOPT_SSLKEY, client->key);
    if (client->token) {
        curl_easy_setopt(easy, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
        curl_easy_setopt(easy, CURLOPT_XOAUTH2_BEARER, client->token);
    }
}

/* When a connection that it has used before closes with no reply, libcurl sends again. */
static int allow_one_send(void *context, char *peer UNUSED, char *own UNUSED, int peer_port UNUSED,
                          int own_port UNUSED) {
    struct exchange *exchange = context;
    const bool is_again = exchange->was_sent;
    exchange->was_sent = true;
    return is_again ? CURL_PREREQFUNC_ABORT : CURL_PREREQFUNC_OK;
}

static void describe_relay(struct exchange *exchange) {
    CURL *easy = exchange->easy;
    curl_easy_setopt(easy, CURLOPT_PREREQFUNCTION, allow_one_send);
    curl_easy_setopt(easy, CURLOPT_PREREQDATA, exchange);
    curl_easy_setopt(easy, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(easy, CURLOPT_BUFFERSIZE, 16L << 10); /* There may be thousands. */
}

struct exchange *exchange_start(struct client *client, struct exchange_spec spec) {
    struct exchange *exchange = xcalloc(1, sizeof *exchange);
    CURL *easy = curl_easy_init();
    if (!easy)
        out_of_memory();
    spec.longest_reply = spec.longest_reply ? spec.longest_reply : USUAL_LONGEST_REPLY;
    *exchange = (struct exchange){client, easy, .spec = spec};
    describe_request(exchange);
    describe_connection(exchange);
    if (spec.is_relayed)
        describe_relay(exchange);
    curl_easy_setopt(easy, CURLOPT_PRIVATE, exchange);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, exchange->fault);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, take_header);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, exchange);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, take_body);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, exchange);
    if (curl_multi_add_handle(client->multi, easy) != CURLM_OK)
        out_of_memory();
    return exchange;
}

bool outcome_is_success(const struct outcome *outcome) {
    return !outcome->fault && outcome->status / 100 == 2;
}

bool outcome_may_pass(const struct outcome *outcome) {
    const int status = outcome->status;
    return !outcome->hopeless && !outcome_is_success(outcome) &&
           (status < 300 || status == 408 || status == 429 || status >= 500);
}

void outcome_explain(const struct outcome *outcome, struct error *words) {
    struct text body = {outcome->body.data, outcome->body.length < LONGEST_COMPLAINT
                                                ? outcome->body.length
                                                : LONGEST_COMPLAINT};
    while (body.length > 0 && text_end(body)[-1] == '\n')
        body.length--;
    if (outcome->fault)
        error_set(words, "%s", outcome->fault);
    else if (outcome->status == 200)
        error_set(words, "the connection was closed");
    else if (outcome->status / 100 == 3)
        error_set(words, "HTTP %d: a redirect is not followed; give the URL that it leads to",
                  outcome->status);
    else
        error_set(words, "HTTP %d%s%.*s", outcome->status, body.length ? ": " : "",
                  TEXT_FORMAT(body));
}
