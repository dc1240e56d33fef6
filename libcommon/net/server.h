/* The HTTP server. It keeps the limits and the gate, so a handler sees only whole, admitted
 * requests. */
#ifndef LIBCOMMON_NET_SERVER_H
#define LIBCOMMON_NET_SERVER_H

#include "libcommon/net/door.h"
#include "libcommon/net/request.h"

struct server_options {
    struct door_options door;
    struct strings origins;
    int64_t longest_body; /* 0 for the usual, or else a connector's --max-body. */
};
extern const struct option_spec server_option_specs[];

/* For a connector's `more_options`, given the offset of its struct server_options. */
#define SERVER_OPTION_PARTS(offset)                                                                \
    {door_option_specs, (offset) + offsetof(struct server_options, door)}, {                       \
        server_option_specs, offset                                                                \
    }

struct connection {
    struct channel channel;
    struct server *server;
    struct connection *previous, *next;
    struct request_reader *reader; /* NULL once it is a stream. */
    bool origin_allowed, admitted;

    /* Of a stream. */
    void *owner;
    const struct stream_handlers *stream;
};

struct stream_handlers {
    void (*on_sent)(void *owner); /* Some of its backlog has gone. May be NULL. */
    void (*on_closed)(void *owner);
};

/* Before it returns, it must reply or start a stream. */
typedef void request_handler(void *context, struct connection *connection,
                             const struct request *request);

/* Says on stderr where it listens. If it cannot, it fails the run and returns NULL. */
struct server *server_open(struct run *run, struct ev_loop *loop,
                           const struct server_options *options, request_handler *handle,
                           void *context);

void server_stop_listening(struct server *server);
void server_free(struct server *server); /* Closes every connection. Accepts NULL. */

void connection_reply(struct connection *connection, int status, const char *type,
                      struct text body);
void connection_refuse(struct connection *connection, int status,
                       const char *reason); /* As plain text. */

/* Starts an event stream. From then on, write to the channel, and finish or abort it. */
void connection_stream(struct connection *connection, const struct stream_handlers *handlers,
                       void *owner);

#endif
