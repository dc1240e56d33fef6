#include "libcommon/net/server.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "libcommon/base/alloc.h"
#include "libcommon/cli/report.h"
#include "libcommon/net/listener.h"

enum {
    REQUEST_SECONDS = 10, /* For a head to arrive, and then for its body. */
    IDLE_SECONDS = 300,
    MOST_UNREAD_REPLIES = 1 << 20, /* Bytes. */
    MOST_BEING_REFUSED = 32,       /* Connections over the limit that are being told so. */
    OTHER_DESCRIPTORS = 64,
};

#define SERVER(member) offsetof(struct server_options, member)

const struct option_spec server_option_specs[] = {
    {"listen", OPT_STRING, SERVER(listen), "ADDR", ":0",
     .help = "HOST:PORT, :PORT for loopback, or unix:PATH; port 0 picks one"},
    {"insecure", OPT_FLAG, SERVER(insecure),
     .help = "serve other machines even without MANTIS_TOKEN"},
    {"allow-origin", OPT_STRINGS, SERVER(origins), "ORIGIN",
     .help = "let web pages of this origin call, or with * any; may be repeated"},
    {"tls-cert", OPT_STRING, SERVER(certificate), "FILE",
     .help = "speak TLS, with this PEM certificate"},
    {"tls-key", OPT_STRING, SERVER(key), "FILE",
     .help = "its key, unless that is in the same file"},
    {"max-connections", OPT_COUNT, SERVER(max_connections), "N", "4096",
     "refuse more than this at once", .least = 1, .most = 1000000},
    {0},
};

struct server {
    struct ev_loop *loop;
    struct arena arena;
    struct listener listener;
    ev_io acceptor;
    ev_timer respite;
    struct tls *tls;
    struct gate gate;
    request_handler *handle;
    void *context;
    struct connection *connections;
    int64_t count, admitted, most;
};

static struct connection *connection_of(struct channel *channel) {
    return CONTAINER_OF(channel, struct connection, channel);
}

static void write_head(struct connection *connection, int status, const char *type) {
    struct buffer *out = &connection->channel.out;
    buffer_printf(
        out,
        "HTTP/1.1 %d %s\r\nContent-Type: %s\r\nX-Content-Type-Options: nosniff\r\n"
        "Cache-Control: no-cache, no-store, max-age=0, must-revalidate\r\nPragma: no-cache\r\n",
        status, status_words(status), type);
    if (connection->origin_allowed)
        buffer_printf(
            out,
            "Access-Control-Allow-Origin: %.*s\r\nVary: Origin\r\n"
            "Access-Control-Allow-Headers: Authorization, Content-Type, Content-Encoding\r\n",
            TEXT_FORMAT(request_of(connection->reader)->credentials.origin));
    if (status == 401)
        buffer_printf(out, "WWW-Authenticate: Bearer\r\n");
    if (status == 503)
        buffer_printf(out, "Retry-After: 1\r\n");
}

static void reply(struct connection *connection, int status, const char *type, struct text body,
                  bool last) {
    write_head(connection, status, type);
    buffer_printf(&connection->channel.out, "Content-Length: %zu\r\n%s\r\n", body.length,
                  last ? "Connection: close\r\n" : "");
    buffer_append_text(&connection->channel.out, body);
    channel_set_deadline(&connection->channel, last ? REQUEST_SECONDS : IDLE_SECONDS);
    (last ? channel_finish : channel_flush)(&connection->channel);
    if (channel_backlog(&connection->channel) > body.length + MOST_UNREAD_REPLIES)
        channel_abort(&connection->channel);
}

void connection_reply(struct connection *connection, int status, const char *type,
                      struct text body) {
    reply(connection, status, type, body, !request_of(connection->reader)->keep_alive);
}

static void refuse(struct connection *connection, int status, const char *reason, bool last) {
    struct buffer body = {0};
    buffer_printf(&body, "%s\n", reason);
    reply(connection, status, "text/plain; charset=utf-8", buffer_text(&body), last);
    buffer_free(&body);
}

void connection_refuse(struct connection *connection, int status, const char *reason) {
    const struct request *request = request_of(connection->reader);
    refuse(connection, status, reason,
           !request->keep_alive || strcmp(request->method, "POST") != 0);
}

void connection_stream(struct connection *connection, const struct stream_handlers *handlers,
                       void *owner) {
    write_head(connection, 200, "text/event-stream");
    buffer_printf(&connection->channel.out, "X-Accel-Buffering: no\r\nConnection: close\r\n\r\n");
    connection->stream = handlers;
    connection->owner = owner;
    channel_set_deadline(&connection->channel, 0);
    channel_flush(&connection->channel);
}

static void take_head(struct connection *connection, const struct request *request) {
    const struct verdict verdict = gate_judge(&connection->server->gate, &request->credentials);
    connection->origin_allowed = verdict.origin_allowed;
    channel_set_deadline(&connection->channel, REQUEST_SECONDS);
    if (!connection->admitted) {
        refuse(connection, 503,
               "too many connections: the limit is set by the server's --max-connections", true);
    } else if (verdict.status) {
        refuse(connection, verdict.status, verdict.reason, true);
    } else if (request->expects_continue) {
        buffer_printf(&connection->channel.out, "HTTP/1.1 100 Continue\r\n\r\n");
        channel_flush(&connection->channel);
    }
}

static void take_request(struct connection *connection, const struct request *request) {
    if (request->credentials.preflight) /* It has shown no token, so it may not keep its place. */
        reply(connection, 200, "text/plain", TEXT(""), true);
    else
        connection->server->handle(connection->server->context, connection, request);
}

static void on_data(struct channel *channel, struct text bytes) {
    struct connection *connection = connection_of(channel);
    if (bytes.length == 0)
        (connection->stream ? channel_abort : channel_finish)(channel);
    for (enum request_progress progress = REQUEST_HEAD;
         progress != REQUEST_NEEDS_MORE && channel->state == CHANNEL_OPEN && !connection->stream;) {
        const bool was_under_way = request_under_way(connection->reader);
        progress = request_read(connection->reader, &bytes);
        if (!was_under_way && request_under_way(connection->reader)) {
            connection->origin_allowed = false;
            channel_set_deadline(channel, REQUEST_SECONDS);
        }
        if (progress == REQUEST_HEAD)
            take_head(connection, request_of(connection->reader));
        else if (progress == REQUEST_WHOLE)
            take_request(connection, request_of(connection->reader));
        else if (progress == REQUEST_BAD)
            refuse(connection, request_fault(connection->reader).status,
                   request_fault(connection->reader).reason, true);
    }
    if (connection->stream) {
        request_reader_free(connection->reader);
        connection->reader = NULL;
    }
}

static void on_sent(struct channel *channel) {
    const struct connection *connection = connection_of(channel);
    if (connection->stream && connection->stream->on_sent)
        connection->stream->on_sent(connection->owner);
}

static void on_deadline(struct channel *channel) {
    struct connection *connection = connection_of(channel);
    if (connection->reader && request_under_way(connection->reader))
        refuse(connection, 408, "the request took more than 10 seconds to arrive", true);
    else
        channel_abort(channel);
}

static void on_closed(struct channel *channel) {
    struct connection *connection = connection_of(channel);
    struct server *server = connection->server;
    *(connection->previous ? &connection->previous->next : &server->connections) = connection->next;
    if (connection->next)
        connection->next->previous = connection->previous;
    server->count--;
    server->admitted -= connection->admitted;
    if (connection->stream)
        connection->stream->on_closed(connection->owner);
    request_reader_free(connection->reader);
    free(connection);
}

static void add_connection(struct server *server, int fd) {
    static const struct channel_handlers handlers = {on_data, on_sent, on_deadline, on_closed};
    struct connection *connection = xcalloc(1, sizeof *connection);
    channel_open(&connection->channel, server->loop, fd, server->tls, &handlers);
    connection->server = server;
    connection->reader = request_reader_new();
    connection->admitted = server->admitted < server->most;
    if ((connection->next = server->connections))
        connection->next->previous = connection;
    server->connections = connection;
    server->count++;
    server->admitted += connection->admitted;
    channel_set_deadline(&connection->channel, connection->admitted ? REQUEST_SECONDS : 1);
}

static void on_acceptable(struct ev_loop *loop, ev_io *watcher, int events UNUSED) {
    enum { AT_A_TIME = 16 }; /* So that a rush of connections does not hold up a stream. */
    struct server *server = CONTAINER_OF(watcher, struct server, acceptor);
    for (int fd, i = 0; i < AT_A_TIME; i++) {
        if ((fd = accept4(watcher->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC)) < 0) {
            if (errno == EMFILE || errno == ENFILE || errno == ENOMEM) { /* Else it would spin. */
                ev_io_stop(loop, watcher);
                ev_timer_again(loop, &server->respite);
            }
            return;
        }
        if (server->count < server->most + MOST_BEING_REFUSED)
            add_connection(server, fd);
        else
            close(fd);
    }
}

static void on_respite_over(struct ev_loop *loop, ev_timer *timer, int events UNUSED) {
    ev_timer_stop(loop, timer);
    ev_io_start(loop, &CONTAINER_OF(timer, struct server, respite)->acceptor);
}

/* Raises the limit on descriptors, and gives the number of connections that it leaves room for. */
static int64_t make_room_for(int64_t wanted) {
    const rlim_t others = OTHER_DESCRIPTORS + MOST_BEING_REFUSED;
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    if (limit.rlim_max >= (rlim_t)wanted + others)
        return wanted;
    return (int64_t)(limit.rlim_max > 2 * others ? limit.rlim_max - others : limit.rlim_max / 2);
}

static int set_up(struct server *server, const struct server_options *options, bool *misused,
                  struct error *err) {
    struct address address;
    *misused = true;
    if (token_read(&server->gate.token, err) < 0 ||
        address_read(&server->arena, options->listen, &address, err) < 0)
        return -1;
    if (!address.host && !address.unix_path)
        return error_set(err, "--listen takes HOST:PORT, :PORT or unix:PATH, not a URL");
    if (options->key && !options->certificate)
        return error_set(err, "--tls-key needs --tls-cert");
    const bool local_only = !server->gate.token && !options->insecure;
    server->gate.origins = options->origins;
    server->gate.own_host = local_only && !options->certificate ? address.host : NULL;
    *misused = false;
    if (options->certificate &&
        !(server->tls = tls_load(options->certificate,
                                 options->key ? options->key : options->certificate, err)))
        return -1;
    const int status = listener_open(&server->listener, &address, local_only, err);
    *misused = status == LISTENER_NOT_LOCAL;
    return *misused
               ? error_set(err,
                           "%s is open to other machines; set MANTIS_TOKEN, or give --insecure",
                           options->listen)
               : status;
}

struct server *server_open(struct run *run, struct ev_loop *loop,
                           const struct server_options *options, request_handler *handle,
                           void *context) {
    if (run->halted)
        return NULL;
    struct server *server = xcalloc(1, sizeof *server);
    *server = (struct server){loop, .listener = {.fd = -1}, .handle = handle, .context = context,
                              .most = make_room_for(options->max_connections)};
    ev_timer_init(&server->respite, on_respite_over, 0, 0.1);
    struct error err;
    bool misused;
    if (set_up(server, options, &misused, &err) < 0) {
        (misused ? run_misuse : run_fail)(run, &err);
        server_free(server);
        return NULL;
    }
    ev_io_init(&server->acceptor, on_acceptable, server->listener.fd, EV_READ);
    ev_io_start(loop, &server->acceptor);
    report("listening on %s%s",
           server->listener.unix_path ? ""
           : server->tls              ? "https://"
                                      : "http://",
           server->listener.name);
    return server;
}

void server_stop_listening(struct server *server) {
    ev_io_stop(server->loop, &server->acceptor);
    ev_timer_stop(server->loop, &server->respite);
    listener_close(&server->listener);
}

void server_free(struct server *server) {
    if (!server)
        return;
    server_stop_listening(server);
    for (struct connection *connection = server->connections, *next; connection;
         connection = next) {
        next = connection->next;
        channel_destroy(&connection->channel);
    }
    tls_free(server->tls);
    arena_free(&server->arena);
    free(server);
}
