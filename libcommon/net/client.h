/* The HTTP client: libcurl's multi interface, driven by libev. */
#ifndef LIBCOMMON_NET_CLIENT_H
#define LIBCOMMON_NET_CLIENT_H

#include <ev.h>

#include "libcommon/net/address.h"

/* It follows no redirect, so a secret goes nowhere but where it was sent. Either string may be
 * NULL, and both must outlast the client. */
struct client *client_new(struct ev_loop *loop, const char *token, const char *ca_file);
void client_free(struct client *client); /* Its exchanges must be over. Accepts NULL. */

/* PEM files by which it proves itself. Either may be NULL, and both must outlast the client. */
void client_set_certificate(struct client *client, const char *certificate, const char *key);

/* Sees that those that are not NULL can be read, before any connection needs them. */
int client_check_files(const char *ca_file, const char *certificate, const char *key,
                       struct error *err);

/* Its connections end with a reset. A server that wakes to find a request that was given up can
 * then tell it from one whose caller has only shut its own side. */
void client_close_abruptly(struct client *client);

struct outcome {
    int status;        /* 0 if no reply came. */
    const char *fault; /* NULL if the reply came whole. */
    bool hopeless;     /* Trying again would not mend the fault. */
    struct text body;  /* What was not given to on_data. */
    const char *etag;  /* May be NULL. */
    int64_t retry_after_ms;
    bool unreachable; /* No connection could be made. */
    bool is_too_long; /* For longest_reply. */
};

struct signer {
    const char *scope; /* aws:amz:REGION:SERVICE */
    const char *key_id, *secret;
};

struct exchange_spec {
    const struct address *address; /* One of our own endpoints; or NULL, and a proxy may be used. */
    const char *url;
    const struct text *body; /* It must outlast the exchange. */
    const char *method;      /* By default GET, or POST if there is a body. */
    const char *media_type;  /* Of the body; by default JSON. */
    struct strings headers;
    const struct signer *signer; /* May be NULL. */
    int64_t timeout_ms;          /* For the whole of it; 0 for none. */
    int64_t stall_ms;            /* For any part that moves under a byte a second; 0 for none. */
    size_t longest_reply;        /* Of one that is not given to on_data; 0 for 16 MiB. */
    const char *proof;           /* Unless NULL, a 2xx that lacks these words is a fault. */
    bool is_relayed;             /* Its path goes as it is, and it is never sent twice. */

    void *context;
    /* Optional: takes the body of a 200 or 206 as it comes, after a first call with no bytes. It
     * must not start or cancel an exchange. */
    void (*on_data)(void *context, struct text bytes);
    /* The exchange is over by then. */
    void (*on_done)(void *context, const struct outcome *outcome);
};

struct exchange *exchange_start(struct client *client, struct exchange_spec spec);

/* With no callback. Accepts NULL, and one whose on_done is running. */
void exchange_cancel(struct exchange *exchange);

/* Holds back the reply. on_data may pause it, and may be called as it goes on. */
void exchange_set_paused(struct exchange *exchange, bool paused);

bool exchange_was_sent(const struct exchange *exchange); /* Of a relayed one: perhaps in part. */

int exchange_status(const struct exchange *exchange);             /* 0 until the reply has begun. */
const char *exchange_media_type(const struct exchange *exchange); /* Of the reply; may be NULL. */

bool outcome_is_success(const struct outcome *outcome);
bool outcome_may_pass(const struct outcome *outcome); /* Is it a failure that is worth a retry? */

/* What went wrong, in a line. */
void outcome_explain(const struct outcome *outcome, struct error *words);

#endif
