/* A window sliding over one key's slices, at a cost that does not grow with how many it covers.
 *
 * Most aggregates use two stacks. Each slice in the older part of the window holds a suffix: itself
 * merged with the rest of that part. The newer part is merged into one total. So any window is one
 * suffix and the total, and when the older part runs out, the newer part becomes it.
 *
 * Large states would make suffixes too dear. Those that can subtract keep a total of the whole
 * window instead. Lists, whose result is as long as the window anyway, are merged afresh. */
#ifndef MQL_WINDOW_TRACK_H
#define MQL_WINDOW_TRACK_H

#include "mql/window/slices.h"

/* It ends a record of track_size() more bytes, and is empty when zeroed. */
struct track {
    struct slices slices;
    uint32_t older, covered; /* So many slices are in the older part, and in the window. */
    bool stale;              /* A covered slice has changed. */
    uint64_t total_arrival;
    alignas(max_align_t) char total[];
};

size_t track_size(const struct window *window);
void track_free(struct window *window, struct track *track);

/* `position` is the event's time, or its number in a count window. */
void track_add(struct window *window, struct track *track, int64_t position,
               const struct arrival *arrival);

/* Move the window's two ends, which only ever go forwards. */
void track_drop_before(struct window *window, struct track *track, int64_t start);
void track_cover_until(struct window *window, struct track *track, int64_t end);

/* Of the first event in the window, or UINT64_MAX if it has none. */
uint64_t track_first_arrival(const struct track *track);

/* As window_write(), with the block for what the track covers. */
void track_write(struct window *window, struct span span, const struct table *keys,
                 const void *record, struct track *track);

#endif
