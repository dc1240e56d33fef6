/* A window sliding over one key's slices, at a cost that does not grow with how many it covers.
 *
 * Most aggregates use two stacks. Each slice in the older part of the window holds a suffix: itself
 * merged with the rest of that part. The newer part is merged into one total. So any window is one
 * suffix and the total, and when the older part runs out, the window is split in half again.
 *
 * Large states would make suffixes too dear. Those that can subtract keep a total of the whole
 * window instead. Lists, whose result is as long as the window anyway, are merged afresh.
 *
 * A late event can reach a slice that is already covered. In the newer part, it is added to the
 * total as well; only in the older part does it cost a new split. Its slice is reopened: taken out
 * of the totals that subtract, until the window next moves. */
#ifndef MQL_WINDOW_TRACK_H
#define MQL_WINDOW_TRACK_H

#include "mql/window/slices.h"

/* It ends a record of track_size() more bytes, and is empty when zeroed. */
struct track {
    struct slices slices;
    struct slice *older, *covered; /* The last in the older part, and in the window; or NULL. */
    struct slice *reopened;
    bool stale_stacks, stale_totals; /* They must be made afresh. */
    uint64_t total_arrival;
    alignas(max_align_t) char total[];
};

size_t track_size(const struct window *window);
void track_free(struct window *window, struct track *track);

/* `position` is the event's time, or its number in a count window. */
void track_add(struct window *window, struct track *track, int64_t position,
               const struct arrival *arrival);

/* Move the window's two ends, which only ever go forwards: first the end, and then the start. */
void track_drop_before(struct window *window, struct track *track, int64_t start);
void track_cover_until(struct window *window, struct track *track, int64_t end);

/* Of the first event in the window, or UINT64_MAX if it has none. */
uint64_t track_first_arrival(const struct track *track);

/* As window_write(), with the block for what the track covers. */
void track_write(struct window *window, struct span span, const struct table *keys,
                 const void *record, struct track *track);

#endif
