/* Decides which workers of the next stage get each line. It does no I/O. */
#ifndef MANTIS_SINK_LINK_DEALER_H
#define MANTIS_SINK_LINK_DEALER_H

#include "libcommon/net/link.h"

enum route {
    ROUTE_SPREAD,   /* To whoever has room. */
    ROUTE_IN_ORDER, /* Likewise, but only to those that no other worker of this stage feeds. */
    ROUTE_KEY,
    ROUTE_BROADCAST,
};

/* One worker of the next stage. */
struct hand {
    struct buffer *out;
    int64_t records;
    size_t backlog; /* The owner keeps this up to date; the dealer adds to it. */
};

/* Zero it, and fill in the first six members. */
struct dealer {
    enum route route;
    struct hand *hands;
    size_t count;
    size_t own_index, own_count; /* In this stage. */
    struct buffer *refused;      /* If not NULL, an array is only a bad line, and is put here. */

    size_t next;
    int64_t group;
    int64_t taken, given; /* Records. */
};

void dealer_deal(struct dealer *dealer, struct text lines);
bool dealer_is_held_up(const struct dealer *dealer);

#endif
