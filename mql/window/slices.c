#include "mql/window/slices.h"

#include <stdlib.h>

#include "libcommon/base/alloc.h"

enum { POINTER = sizeof(struct slice *) };

static bool has_suffixes(const struct window *window) {
    return window->spec.shape.length > window->spec.shape.step;
}

static size_t slice_size(const struct window *window) {
    return sizeof(struct slice) + (has_suffixes(window) ? 2 : 1) * window->spec.summary.size;
}

uint32_t slices_up_to(const struct slices *slices, int64_t time) {
    uint32_t low = 0, high = slices->count;
    if (high == 0 || slices->all[high - 1]->start <= time)
        return high;
    while (low < high) {
        const uint32_t middle = low + (high - low) / 2;
        if (slices->all[middle]->start <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void free_array(const struct slices *slices) {
    if (slices->all)
        free(slices->all - slices->room_before);
}

/* Leaves room at both ends, since a log may be in either order. */
static void make_room(struct slices *slices) {
    const uint32_t count = slices->count, before = (count + 1) / 2, after = count / 2 + 1;
    struct slice **all = xreallocarray(NULL, (size_t)before + count + after, POINTER);
    if (count > 0)
        memcpy(all + before, slices->all, count * (size_t)POINTER);
    free_array(slices);
    *slices = (struct slices){all + before, count, before, after};
}

static void open_gap(struct slices *slices, uint32_t index) {
    const bool leftwards = index < slices->count - index;
    if ((leftwards ? slices->room_before : slices->room_after) == 0)
        make_room(slices);
    if (leftwards) {
        memmove(slices->all - 1, slices->all, index * (size_t)POINTER);
        slices->all--;
        slices->room_before--;
    } else {
        memmove(slices->all + index + 1, slices->all + index,
                (slices->count - index) * (size_t)POINTER);
        slices->room_after--;
    }
    slices->count++;
}

struct slice *slices_insert(struct window *window, struct slices *slices, uint32_t index,
                            int64_t start) {
    struct budget *budget = &window->step.budget;
    /* A sliding window's ends can cut each step in two. */
    const bool too_many = slices->count / (has_suffixes(window) ? 2 : 1) >= budget->windows.limit;
    if (!step_allows(&window->step, too_many ? budget->windows.refusal
                                             : allowance_take(&budget->bytes, slice_size(window))))
        return NULL;
    struct slice *slice = xcalloc(1, slice_size(window));
    *slice =
        (struct slice){.start = start, .newest = NO_TIME, .first_arrival = window->arrivals + 1};
    open_gap(slices, index);
    return slices->all[index] = slice;
}

void slices_remove(struct window *window, struct slices *slices, uint32_t index) {
    const struct summary *summary = &window->spec.summary;
    struct slice *slice = slices->all[index];
    summary_clear(summary, slice->block);
    if (has_suffixes(window))
        summary_clear(summary, slice->block + summary->size);
    free(slice);
    allowance_return(&window->step.budget.bytes, slice_size(window));
    memmove(slices->all + 1, slices->all, index * (size_t)POINTER);
    *slices = (struct slices){slices->all + 1, slices->count - 1, slices->room_before + 1,
                              slices->room_after};
}

void slices_free(struct window *window, struct slices *slices) {
    while (slices->count > 0)
        slices_remove(window, slices, 0);
    free_array(slices);
    *slices = (struct slices){0};
}
