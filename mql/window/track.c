#include "mql/window/track.h"

#include <assert.h>

enum method { STACKED, SUBTRACTED, AFRESH };

static enum method method_of(const struct summary_part *part) {
    const struct aggregate_type *type = part->aggregate.type;
    return type->subtract ? SUBTRACTED : type->grows ? AFRESH : STACKED;
}

static void merge(const struct window *window, enum method method, char *into, const char *from) {
    const struct summary *summary = &window->spec.summary;
    for (size_t i = 0; i < summary->state_count; i++) {
        const struct summary_part *part = &summary->states[i];
        if (method_of(part) == method)
            part->aggregate.type->merge(&part->aggregate, into + part->offset, from + part->offset);
    }
}

static void clear(const struct window *window, enum method method, char *block) {
    const struct summary *summary = &window->spec.summary;
    for (size_t i = 0; i < summary->state_count; i++)
        if (method_of(&summary->states[i]) == method)
            aggregate_clear(&summary->states[i].aggregate, block + summary->states[i].offset);
}

static bool subtract(const struct window *window, char *total, const char *block) {
    const struct summary *summary = &window->spec.summary;
    for (size_t i = 0; i < summary->state_count; i++) {
        const struct summary_part *part = &summary->states[i];
        if (method_of(part) == SUBTRACTED &&
            !part->aggregate.type->subtract(&part->aggregate, total + part->offset,
                                            block + part->offset))
            return false;
    }
    return true;
}

static char *suffix_of(const struct window *window, struct slice *slice) {
    return slice->block + window->spec.summary.size;
}

static uint64_t earlier(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

size_t track_size(const struct window *window) {
    return sizeof(struct track) +
           (window_merges(window->spec.shape) ? window->spec.summary.size : 0);
}

void track_free(struct window *window, struct track *track) {
    slices_free(window, &track->slices);
    if (window_merges(window->spec.shape))
        summary_clear(&window->spec.summary, track->total);
}

/* Slices are cut wherever a window starts or ends. */
static int64_t slice_start(const struct window *window, int64_t position) {
    const int64_t start = window_last_start(window, position);
    const int64_t some_end = start + window->spec.shape.length % window->spec.shape.step;
    return position >= some_end ? some_end : start;
}

static void reopen(const struct window *window, struct track *track, struct slice *slice) {
    if (slice->next_reopened)
        return;
    slice->next_reopened = track->reopened ? track->reopened : slice;
    track->reopened = slice;
    track->stale_totals = track->stale_totals || !subtract(window, track->total, slice->block);
}

static void add_to_covered(struct window *window, struct track *track, struct slice *slice,
                           const struct arrival *arrival) {
    reopen(window, track, slice);
    slice_add(window, slice, arrival);
    track->stale_stacks |= track->older && slice->start <= track->older->start;
    const struct summary *summary = &window->spec.summary;
    for (size_t i = 0; i < summary->state_count; i++) {
        const struct summary_part *part = &summary->states[i];
        if (method_of(part) == STACKED && arrival->partial)
            part->aggregate.type->merge(&part->aggregate, track->total + part->offset,
                                        arrival->partial + part->offset);
        else if (method_of(part) == STACKED)
            part->aggregate.type->add(&part->aggregate, track->total + part->offset,
                                      &arrival->values[part->input], window->arrivals);
    }
}

void track_add(struct window *window, struct track *track, int64_t position,
               const struct arrival *arrival) {
    const int64_t start = slice_start(window, position);
    struct slice *slice = slices_find(&track->slices, start);
    if (!slice || slice->start != start)
        slice = slices_insert(window, &track->slices, start);
    if (slice && track->covered && start <= track->covered->start)
        add_to_covered(window, track, slice, arrival);
    else if (slice)
        slice_add(window, slice, arrival);
}

/* The window's slices, oldest first: the one after `slice`, or the first if that is NULL. */
static struct slice *next_covered(const struct track *track, const struct slice *slice) {
    if (slice == track->covered)
        return NULL;
    return slice ? slice->later : track->slices.first;
}

static void stack_older(const struct window *window, const struct track *track,
                        struct slice *slice) {
    clear(window, STACKED, suffix_of(window, slice));
    merge(window, STACKED, suffix_of(window, slice), slice->block);
    slice->suffix_arrival = slice->first_arrival;
    if (slice != track->older) {
        merge(window, STACKED, suffix_of(window, slice), suffix_of(window, slice->later));
        slice->suffix_arrival = earlier(slice->first_arrival, slice->later->suffix_arrival);
    }
}

static void stack_newer(const struct window *window, struct track *track,
                        const struct slice *slice) {
    const bool first = slice->earlier == track->older;
    track->total_arrival = earlier(slice->first_arrival, first ? UINT64_MAX : track->total_arrival);
    if (window_merges(window->spec.shape))
        merge(window, STACKED, track->total, slice->block);
}

/* The window must cover something. */
static void split_in_half(const struct window *window, struct track *track) {
    struct slice *middle = track->slices.first;
    for (const struct slice *far = track->covered; far != middle && far != middle->later;
         far = far->earlier)
        middle = middle->later;
    track->older = middle;
    for (struct slice *slice = middle; slice; slice = slice->earlier)
        stack_older(window, track, slice);
    clear(window, STACKED, track->total);
    for (const struct slice *slice = middle; (slice = next_covered(track, slice));)
        stack_newer(window, track, slice);
    track->stale_stacks = false;
}

static void mend_totals(const struct window *window, struct track *track) {
    for (struct slice *slice; (slice = track->reopened); slice->next_reopened = NULL) {
        track->reopened = slice->next_reopened == slice ? NULL : slice->next_reopened;
        if (!track->stale_totals)
            merge(window, SUBTRACTED, track->total, slice->block);
    }
    if (!track->stale_totals)
        return;
    clear(window, SUBTRACTED, track->total);
    for (const struct slice *slice = NULL; (slice = next_covered(track, slice));)
        merge(window, SUBTRACTED, track->total, slice->block);
    track->stale_totals = false;
}

void track_drop_before(struct window *window, struct track *track, int64_t start) {
    assert(!track->reopened);
    for (struct slice *first; (first = track->slices.first) && first->start < start;) {
        if (track->covered && window_merges(window->spec.shape)) {
            if (!track->older)
                split_in_half(window, track);
            track->stale_totals =
                track->stale_totals || !subtract(window, track->total, first->block);
        }
        if (track->older == first)
            track->older = NULL;
        if (track->covered == first)
            track->covered = NULL;
        slices_remove(window, &track->slices, first);
    }
}

void track_cover_until(struct window *window, struct track *track, int64_t end) {
    if (track->stale_stacks)
        split_in_half(window, track);
    mend_totals(window, track);
    for (struct slice *slice = track->covered ? track->covered->later : track->slices.first;
         slice && slice->start < end; track->covered = slice, slice = slice->later) {
        stack_newer(window, track, slice);
        if (window_merges(window->spec.shape))
            merge(window, SUBTRACTED, track->total, slice->block);
    }
}

uint64_t track_first_arrival(const struct track *track) {
    return earlier(track->older ? track->slices.first->suffix_arrival : UINT64_MAX,
                   track->covered != track->older ? track->total_arrival : UINT64_MAX);
}

/* Hands over the totals that are whole already. Each has one owner, even if memory runs out. */
static void move_totals(const struct window *window, char *to, char *from) {
    const struct summary *summary = &window->spec.summary;
    for (size_t i = 0; i < summary->state_count; i++) {
        const struct summary_part *part = &summary->states[i];
        if (method_of(part) == SUBTRACTED) {
            memcpy(to + part->offset, from + part->offset, part->aggregate.type->size);
            memset(from + part->offset, 0, part->aggregate.type->size);
        }
    }
}

static void merge_afresh(const struct window *window, const struct track *track) {
    const struct summary *summary = &window->spec.summary;
    for (size_t i = 0; i < summary->state_count; i++) {
        const struct summary_part *part = &summary->states[i];
        for (const struct slice *slice = NULL;
             method_of(part) == AFRESH && (slice = next_covered(track, slice));)
            part->aggregate.type->merge(&part->aggregate, window->scratch + part->offset,
                                        slice->block + part->offset);
    }
}

void track_write(struct window *window, struct span span, const struct table *keys,
                 const void *record, struct track *track) {
    if (!window_merges(window->spec.shape)) {
        window_write(window, span, keys, record,
                     track->covered ? track->covered->block : window->scratch);
        return;
    }
    if (track->older)
        merge(window, STACKED, window->scratch, suffix_of(window, track->slices.first));
    merge(window, STACKED, window->scratch, track->total);
    merge_afresh(window, track);
    move_totals(window, window->scratch, track->total);
    window_write(window, span, keys, record, window->scratch);
    move_totals(window, track->total, window->scratch);
    summary_clear(&window->spec.summary, window->scratch);
}
