/* What a subscriber asks for in its URL. */
#ifndef MANTIS_SINK_SSE_WISHES_H
#define MANTIS_SINK_SSE_WISHES_H

#include "libcommon/cli/options.h"

/* A string that was not given, or was empty, is NULL; a time that was not is 0. */
struct wishes {
    const char *client, *slot, *subscription;
    const char *criterion, *mql, *time, *target_app;
    struct strings terms; /* The event's text must contain them all. */

    int64_t latest_every_ms; /* Only the latest event of each such period. */
    int64_t per_second;      /* NEVER for all. */
    int64_t ping_ms, notice_ms;
    const char *delimiter; /* For compressed batches. */

    bool wants_list; /* Of the subscriptions, instead of events. */
};

int wishes_read(struct wishes *wishes, struct arena *arena, struct text query, struct error *err);

#endif
