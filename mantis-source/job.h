/* The job source: job.c has its options, and subscriber.c runs it. */
#ifndef MANTIS_SOURCE_JOB_H
#define MANTIS_SOURCE_JOB_H

#include "libcommon/net/address.h"
#include "mantis-source/sources.h"
#include "mql/chain/chain.h"

struct job_config {
    const char *connect, *criterion, *sample, *client_id, *ca_file;
    bool server, meta, compress;
    int64_t silence_ms;
    struct timing timing;

    /* Worked out by the check. */
    struct addresses addresses;
    const char **urls; /* One for each. */
    const char *token;
    int64_t per_second; /* NEVER for all. */
};

/* The client half of the criterion, or NULL with err filled in. */
struct chain *job_compile(const struct errand *errand, struct host host, struct error *err);

void job_subscribe(struct errand *errand);

#endif
