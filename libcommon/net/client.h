/* The HTTP client: libcurl's multi interface, driven by libev. */
#ifndef LIBCOMMON_NET_CLIENT_H
#define LIBCOMMON_NET_CLIENT_H

#include <ev.h>

#include "libcommon/net/address.h"

/* For our own endpoints, so it uses no proxy and follows no redirect: the token goes nowhere else.
 * Either string may be NULL, and both must outlast the client. */
struct client *client_new(struct ev_loop *loop, const char *token, const char *ca_file);
void client_free(struct client *client); /* Its exchanges must be over. Accepts NULL. */

struct outcome {
    int status;        /* 0 if no reply came. */
    const char *fault; /* NULL if the reply came whole. */
    bool hopeless;     /* Trying again would not mend the fault. */
    struct text body;  /* What was not given to on_data. */
    int64_t retry_after_ms;
};

struct exchange_spec {
    const struct address *address;
    const char *url;
    const struct text
        *post;          /* The JSON to send, which must outlast the exchange; NULL for a GET. */
    const char *header; /* One more, or NULL. */
    int64_t timeout_ms; /* For the whole of it; 0 for none. */

    void *context;
    /* Optional: takes the body of a 200 as it comes, after a first call with no bytes. It must not
     * start or cancel an exchange. */
    void (*on_data)(void *context, struct text bytes);
    void (*on_done)(void *context,
                    const struct outcome *outcome); /* The exchange is over by then. */
};

struct exchange *exchange_start(struct client *client, struct exchange_spec spec);
void exchange_cancel(struct exchange *exchange); /* With no callback. Accepts NULL. */

/* What went wrong, in a line. */
void outcome_explain(const struct outcome *outcome, struct error *words);

#endif
