/* Follows an event stream for as long as it takes: whenever the connection is lost or falls silent,
 * it connects again. */
#ifndef LIBCOMMON_NET_FOLLOWER_H
#define LIBCOMMON_NET_FOLLOWER_H

#include "libcommon/net/client.h"
#include "libcommon/net/sse.h"

enum parting {
    PARTING_LOST,    /* It will try again, */
    PARTING_SILENT,  /* and so it will here. */
    PARTING_ENDED,   /* The stream has come to its proper end. */
    PARTING_REFUSED, /* Trying again would not help. */
    PARTING_BAD_REQUEST,
};

struct follower_spec {
    const struct address *address;
    const char *url; /* It must outlast the follower. */
    int64_t silence_ms;
    size_t longest_message;

    /* None of these may free the follower. */
    void *context;
    void (*on_open)(void *context);
    void (*on_message)(void *context, struct sse_message message);
    void (*on_pause)(void *context); /* All that has arrived has been given. May be NULL. */
    void (*on_parting)(void *context, enum parting parting, const char *cause);

    /* For a server that is not ours. */
    bool foreign; /* An event of the type "error" is then an event like any other. */
    struct strings headers;
    const char *last_id; /* May be NULL. */
};

struct follower *follower_start(struct ev_loop *loop, struct client *client,
                                struct follower_spec spec);
void follower_free(struct follower *follower); /* Accepts NULL. */

struct text follower_last_id(const struct follower *follower);

#endif
