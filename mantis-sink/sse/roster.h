/* The criteria that are subscribed to, under the ids that publishers know them by. The publish
 * source follows this list, and events come back tagged with those ids. */
#ifndef MANTIS_SINK_SSE_ROSTER_H
#define MANTIS_SINK_SSE_ROSTER_H

#include <ev.h>

#include "libcommon/base/table.h"
#include "mantis-sink/sse/wishes.h"

/* Embedded in whoever has subscribed. Several can share an id. */
struct listing {
    struct roster_entry *entry;
    struct listing *next;
};

struct roster {
    struct ev_loop *loop;
    struct table entries; /* By id. */
    bool followed;        /* At some time, which means that the sink is behind a publish source. */
    ev_timer announcer;   /* Changes that come together are announced together. */
    bool (*announce)(void *context, struct text list); /* Returns false to be called again. */
    void *context;
};

void roster_open(struct roster *roster, struct ev_loop *loop,
                 bool (*announce)(void *context, struct text list), void *context);
void roster_close(struct roster *roster);

void roster_add(struct roster *roster, struct listing *listing, const struct wishes *wishes);
void roster_remove(struct roster *roster, struct listing *listing);
void roster_follow(struct roster *roster); /* Has it announced to a new follower. */

struct listing *roster_find(const struct roster *roster, struct text id); /* The first, or NULL. */

#endif
