/* What admission.c and delivery.c share. */
#ifndef MANTIS_SINK_SSE_MEMBER_H
#define MANTIS_SINK_SSE_MEMBER_H

#include "mantis-sink/sse/audience.h"

struct group {
    struct member *members;
    struct subscription *criterion; /* NULL if it has none. */
    struct listing listing;         /* In the roster, if it has one. */
    uint64_t offered_at;
};

struct member {
    struct audience *audience;
    struct member *previous, *next, *next_in_group;
    struct arena arena;
    struct wishes wishes;
    struct outbox outbox;
    struct group *group; /* NULL if it follows the roster. */

    /* Its "mql". In a group with no criterion it always has one, which is what finds the group. */
    struct subscription *filter;
    uint64_t last_turn;
};

#endif
