/* A connector's attempts on an outside system: the waits between them, what the user is told, and
 * how they end when the run does. */
#ifndef LIBCOMMON_NET_RETRY_H
#define LIBCOMMON_NET_RETRY_H

#include "libcommon/base/random.h"
#include "libcommon/cli/run.h"
#include "libcommon/net/patience.h"

struct retry_options {
    int64_t timeout_ms, retry_for_ms;
};
extern const struct option_spec retry_option_specs[];

struct retry {
    struct run *run;
    const char *name; /* Of the other side. */
    int64_t timeout_ms;
    bool delivers; /* It has events in hand, and so carries on for a while when the run is over. */

    struct patience patience;
    struct random random;
    int64_t warned_at, halted_at;
    bool warned_of_outage;
};

struct retry retry_new(struct run *run, const char *name, const struct retry_options *options,
                       bool delivers);

bool retry_must_stop(struct retry *retry); /* Even in the middle of an attempt. */

/* After a failure, warns and waits. Returns false if it is time to give up, and `cause` then says
 * that too. `least_ms` is what the other side has asked for. */
bool retry_wait(struct retry *retry, struct error *cause, int64_t least_ms);
void retry_warn(struct retry *retry, const struct error *cause); /* At a limited rate. */
void retry_note_success(struct retry *retry);

#endif
