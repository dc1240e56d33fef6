#include "mql/window/track.h"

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

static bool subtract(const struct window *window, char *total, const char *oldest) {
    const struct summary *summary = &window->spec.summary;
    for (size_t i = 0; i < summary->state_count; i++) {
        const struct summary_part *part = &summary->states[i];
        if (method_of(part) == SUBTRACTED &&
            !part->aggregate.type->subtract(&part->aggregate, total + part->offset,
                                            oldest + part->offset))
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

void track_add(struct window *window, struct track *track, int64_t position,
               const struct arrival *arrival) {
    const int64_t start = slice_start(window, position);
    struct slices *slices = &track->slices;
    uint32_t index = slices_up_to(slices, start);
    if (index > 0 && slices->all[index - 1]->start == start)
        index--;
    else if (slices_insert(window, slices, index, start))
        track->covered += index < track->covered;
    else
        return;
    track->stale |= index < track->covered;
    slice_add(window, slices->all[index], arrival);
}

static void make_all_older(const struct window *window, struct track *track) {
    struct slice *later = NULL;
    for (uint32_t i = track->covered; i-- > 0; later = track->slices.all[i]) {
        struct slice *slice = track->slices.all[i];
        clear(window, STACKED, suffix_of(window, slice));
        merge(window, STACKED, suffix_of(window, slice), slice->block);
        if (later)
            merge(window, STACKED, suffix_of(window, slice), suffix_of(window, later));
        slice->suffix_arrival =
            earlier(slice->first_arrival, later ? later->suffix_arrival : UINT64_MAX);
    }
    clear(window, STACKED, track->total);
    track->older = track->covered;
}

static void refresh(const struct window *window, struct track *track) {
    make_all_older(window, track);
    clear(window, SUBTRACTED, track->total);
    for (uint32_t i = 0; i < track->covered; i++)
        merge(window, SUBTRACTED, track->total, track->slices.all[i]->block);
    track->stale = false;
}

void track_drop_before(struct window *window, struct track *track, int64_t start) {
    const bool merges = window_merges(window->spec.shape);
    while (track->slices.count > 0 && track->slices.all[0]->start < start) {
        if (merges && track->covered > 0 && !track->stale) {
            if (track->older == 0)
                make_all_older(window, track);
            track->older--;
            track->stale = !subtract(window, track->total, track->slices.all[0]->block);
        }
        track->covered -= track->covered > 0;
        slices_remove(window, &track->slices, 0);
    }
}

void track_cover_until(struct window *window, struct track *track, int64_t end) {
    const bool merges = window_merges(window->spec.shape);
    if (merges && track->stale)
        refresh(window, track);
    for (; track->covered < track->slices.count && track->slices.all[track->covered]->start < end;
         track->covered++) {
        const struct slice *slice = track->slices.all[track->covered];
        const bool first_of_newer = track->covered == track->older;
        track->total_arrival =
            earlier(slice->first_arrival, first_of_newer ? UINT64_MAX : track->total_arrival);
        if (merges) {
            merge(window, STACKED, track->total, slice->block);
            merge(window, SUBTRACTED, track->total, slice->block);
        }
    }
}

uint64_t track_first_arrival(const struct track *track) {
    return earlier(track->older > 0 ? track->slices.all[0]->suffix_arrival : UINT64_MAX,
                   track->covered > track->older ? track->total_arrival : UINT64_MAX);
}

/* Lends the scratch block the totals that are whole already, or takes them back. */
static void lend_totals(const struct window *window, const struct track *track, bool lend) {
    const struct summary *summary = &window->spec.summary;
    for (size_t i = 0; i < summary->state_count; i++) {
        const struct summary_part *part = &summary->states[i];
        if (method_of(part) == SUBTRACTED && lend)
            memcpy(window->scratch + part->offset, track->total + part->offset,
                   part->aggregate.type->size);
        else if (method_of(part) == SUBTRACTED)
            memset(window->scratch + part->offset, 0, part->aggregate.type->size);
    }
}

static void merge_afresh(const struct window *window, const struct track *track) {
    const struct summary *summary = &window->spec.summary;
    for (size_t i = 0; i < summary->state_count; i++) {
        const struct summary_part *part = &summary->states[i];
        for (uint32_t j = 0; method_of(part) == AFRESH && j < track->covered; j++)
            part->aggregate.type->merge(&part->aggregate, window->scratch + part->offset,
                                        track->slices.all[j]->block + part->offset);
    }
}

void track_write(struct window *window, struct span span, const struct table *keys,
                 const void *record, struct track *track) {
    if (!window_merges(window->spec.shape)) {
        window_write(window, span, keys, record,
                     track->covered ? track->slices.all[0]->block : window->scratch);
        return;
    }
    if (track->older > 0)
        merge(window, STACKED, window->scratch, suffix_of(window, track->slices.all[0]));
    merge(window, STACKED, window->scratch, track->total);
    merge_afresh(window, track);
    lend_totals(window, track, true);
    window_write(window, span, keys, record, window->scratch);
    lend_totals(window, track, false);
    summary_clear(&window->spec.summary, window->scratch);
}
