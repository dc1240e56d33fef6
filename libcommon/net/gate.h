/* Decides who may use a server. It does no I/O. */
#ifndef LIBCOMMON_NET_GATE_H
#define LIBCOMMON_NET_GATE_H

#include "libcommon/cli/options.h"

struct gate {
    const char *token;      /* NULL if none is asked for. */
    struct strings origins; /* Web pages that may call. "*" is any. */
    const char *own_host;   /* If not NULL, Host must be this, localhost or an IP address. */
};

/* The values of headers. One that was not sent is empty. */
struct credentials {
    struct text authorization, origin, host, fetch_site;
    bool preflight; /* A browser's question, which never carries a token. */
};

struct verdict {
    int status; /* 0 lets it in. */
    const char *reason;
    bool origin_allowed;
};

struct verdict gate_judge(const struct gate *gate, const struct credentials *credentials);

#endif
