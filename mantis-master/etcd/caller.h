/* Calls etcd and waits for the answer, trying its endpoints in turn. It is for one thread. */
#ifndef MANTIS_MASTER_ETCD_CALLER_H
#define MANTIS_MASTER_ETCD_CALLER_H

#include "libcommon/net/client.h"
#include "mantis-master/etcd/phrases.h"
#include "mantis-master/store/store.h"

struct caller {
    const struct store_options *options;
    struct ev_loop *loop;
    struct client *client;
    size_t current;
    size_t closed;        /* Endpoints that have refused connections in this round. */
    struct error *causes; /* Of the last failure at each endpoint. */

    /* Of the last call. */
    int refusal;          /* etcd's code, if it has said no for good; or 0. */
    bool went_unanswered; /* One try was sent, and may yet take effect. */
};

/* gRPC's codes. */
enum { ETCD_CANCELLED = 1, ETCD_NOT_FOUND = 5, ETCD_EXHAUSTED = 8, ETCD_FAILED_PRECONDITION = 9 };

/* How long to wait for one endpoint, which doubles with each round of them, and for all. It gives
 * up sooner if most of them refuse connections, since there is then no quorum to wait for. */
struct call_times {
    int64_t each_ms, in_all_ms;
};

void caller_open(struct caller *caller, const struct store_options *options);
void caller_close(struct caller *caller);

/* `path` follows /v3/. It takes the request, which must do no harm if it is carried out twice.
 * Returns the reply, or NULL. One of more than 16 MiB counts as a refusal. */
json_t *caller_call(struct caller *caller, const char *path, json_t *request,
                    struct call_times patience, struct error *err);

#endif
