/* The connections of a link: one seat for each worker of the next stage, and a lobby for callers
 * who have not yet shown the token. */
#ifndef MANTIS_SINK_LINK_SEATS_H
#define MANTIS_SINK_LINK_SEATS_H

#include "libcommon/base/table.h"
#include "libcommon/net/door.h"
#include "mantis-sink/link/dealer.h"

struct seat {
    struct guest *guest; /* NULL while it is empty. */
    int64_t sent_before; /* Records, on connections that are over. */
    bool told_end, finished;
};

/* Zero it, and fill in the first four members. */
struct seats {
    const char *token;
    size_t count;
    bool tells_of_leavers; /* In a job, whoever watches the workers knows better why one left. */
    void (*on_change)(struct seats *seats);

    struct door door;
    struct seat *list;
    struct hand *hands; /* One for each seat. */
    struct table lobby; /* Of struct guest *, oldest first. */
    struct buffer discarded;
    uint64_t arrivals;
    int64_t warned_at;
};

/* If it cannot, it fails the run. Close them either way. */
bool seats_open(struct seats *seats, struct run *run, struct ev_loop *loop,
                const struct door_options *options);
void seats_close(struct seats *seats);

bool seats_are_full(const struct seats *seats);

/* Forgets the records that were dealt to empty seats, and returns how many there were. */
int64_t seats_take_undelivered(struct seats *seats);

/* Writes to each that has at least so many bytes waiting, and brings the hands up to date. */
void seats_flush(struct seats *seats, size_t least);

/* Tells whoever has not been told. Returns how many are seated and have yet to answer. */
size_t seats_tell_end(struct seats *seats, enum control_kind end);
bool seats_are_finished(const struct seats *seats);

#endif
