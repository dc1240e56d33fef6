/* One key's events, summarised in slices of time. An event goes into one slice, however many
 * windows it is in. A zeroed set of slices is an empty one. */
#ifndef MQL_WINDOW_SLICES_H
#define MQL_WINDOW_SLICES_H

#include <stdalign.h>

#include "mql/window/window.h"

struct slice {
    int64_t start;
    int64_t newest; /* The latest time among its events. */
    uint64_t first_arrival;
    uint64_t suffix_arrival;
    alignas(max_align_t) char block[]; /* If windows slide, a second follows: see track.h. */
};

struct slices {
    struct slice **all; /* In order of their start. */
    uint32_t count;
    uint32_t room_before, room_after; /* In the allocation that `all` points into. */
};

/* How many start at or before a time. */
uint32_t slices_up_to(const struct slices *slices, int64_t time);

/* Returns NULL if there is no room, and the event in hand has then been counted as dropped. */
struct slice *slices_insert(struct window *window, struct slices *slices, uint32_t index,
                            int64_t start);
void slices_remove(struct window *window, struct slices *slices, uint32_t index);
void slices_free(struct window *window, struct slices *slices);

static inline void slice_add(struct window *window, struct slice *slice,
                             const struct arrival *arrival) {
    slice->newest = time_max(slice->newest, arrival->time);
    window_add(window, slice->block, arrival);
}

#endif
