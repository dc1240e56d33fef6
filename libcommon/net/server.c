#include "libcommon/net/server.h"

#include <stdlib.h>
#include <unistd.h>

#include "libcommon/base/alloc.h"

enum {
    REQUEST_SECONDS = 10, /* For a head to arrive, and then for its body. */
    IDLE_SECONDS = 300,
    MOST_UNREAD_REPLIES = 1 << 20, /* Bytes. */
};

const struct option_spec server_option_specs[] = {
    {"allow-origin", OPT_STRINGS, offsetof(struct server_options, origins), "ORIGIN",
     .help = "let web pages of this origin call, or with * any; may be repeated"},
    {0},
};

struct server {
    struct door door;
    struct gate gate;
    request_handler *handle;
    void *context;
    struct connection *connections;
    int64_t count, admitted;
    size_t longest_body;
    bool has_body_option;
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

static void refuse_bad_request(struct connection *connection, struct verdict fault) {
    const bool names_option = fault.status == 413 && connection->server->has_body_option;
    struct error words;
    error_set(&words, "%s%s", fault.reason,
              names_option ? ": the limit is set by the server's --max-body" : "");
    refuse(connection, fault.status, words.message, true);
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
            refuse_bad_request(connection, request_fault(connection->reader));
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

static void add_connection(struct door *door, int fd) {
    static const struct channel_handlers handlers = {on_data, on_sent, on_deadline, on_closed};
    struct server *server = CONTAINER_OF(door, struct server, door);
    if (server->count >= door->most + MOST_BEING_REFUSED) {
        close(fd);
        return;
    }
    struct connection *connection = xcalloc(1, sizeof *connection);
    channel_open(&connection->channel, door->loop, fd, door->tls, &handlers);
    connection->server = server;
    connection->reader = request_reader_new(server->longest_body);
    connection->admitted = server->admitted < door->most;
    if ((connection->next = server->connections))
        connection->next->previous = connection;
    server->connections = connection;
    server->count++;
    server->admitted += connection->admitted;
    channel_set_deadline(&connection->channel, connection->admitted ? REQUEST_SECONDS : 1);
}

struct server *server_open(struct run *run, struct ev_loop *loop,
                           const struct server_options *options, request_handler *handle,
                           void *context) {
    struct server *server = xcalloc(1, sizeof *server);
    *server = (struct server){
        .door = {loop, add_connection, "set MANTIS_TOKEN, or give", .speaks_http = true},
        .gate = {.origins = options->origins},
        .handle = handle,
        .context = context,
        .has_body_option = options->longest_body > 0,
        .longest_body = options->longest_body ? (size_t)options->longest_body : USUAL_LONGEST_BODY};
    struct error err;
    if (!run->halted && token_read(&server->gate.token, &err) < 0)
        run_misuse(run, &err);
    server->door.guarded = server->gate.token != NULL;
    if (!door_open(&server->door, run, &options->door)) {
        server_free(server);
        return NULL;
    }
    const bool local_only = !server->gate.token && !options->door.insecure;
    server->gate.own_host = local_only && !server->door.tls ? server->door.address.host : NULL;
    return server;
}

void server_stop_listening(struct server *server) {
    door_shut(&server->door);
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
    door_free(&server->door);
    free(server);
}
