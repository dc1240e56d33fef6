/* Percentiles: the values themselves while they are few, and then a sketch of them. */
#include <math.h>
#include <stdlib.h>

#include "libcommon/base/alloc.h"
#include "libcommon/json/number.h"
#include "mql/aggregate/aggregate.h"
#include "mql/aggregate/saving.h"
#include "mql/aggregate/sketch.h"

enum { MOST_EXACT = 1024 };

/* A number as the nearest double, and what that leaves of a large integer. */
struct exact {
    double near, rest;
};

struct quantiles {
    int64_t count;
    union {
        struct {
            struct exact *values; /* In the order that they were added. */
            size_t capacity;
        };
        struct sketch sketch;
    };
};

static bool is_sketch(const struct quantiles *state) {
    return state->count > MOST_EXACT;
}

/* Only a number this large can have left a rest. */
static bool may_have_rest(double near) {
    return fabs(near) >= 0x1p53;
}

static struct exact exact_of(struct value number) {
    const double near = number_real(number);
    const bool rounded = number.kind != VALUE_DOUBLE && may_have_rest(near);
    return (struct exact){near, rounded ? (double)(number_exact(number) - near) : 0};
}

static void add_to_sketch(struct sketch *sketch, const struct quantiles *from, int64_t times) {
    if (is_sketch(from))
        sketch_merge(sketch, &from->sketch, times);
    else
        for (int64_t i = 0; i < from->count; i++)
            sketch_add(sketch, from->values[i].near, times);
}

static void become_sketch(struct quantiles *state, int64_t count) {
    struct exact values[MOST_EXACT]; /* Here they cannot be lost if memory runs out. */
    const struct quantiles few = {state->count, .values = values};
    if (few.count > 0)
        memcpy(values, state->values, (size_t)few.count * sizeof *values);
    free(state->values);
    *state = (struct quantiles){count, .sketch = {0}};
    add_to_sketch(&state->sketch, &few, 1);
}

static void merge(const struct aggregate *self UNUSED, void *into, const void *from) {
    struct quantiles *state = into;
    const struct quantiles *other = from;
    const int64_t count = state->count + other->count;
    if (other->count > 0 && count <= MOST_EXACT) {
        state->values = xgrow(state->values, &state->capacity, (size_t)count, sizeof(struct exact));
        memcpy(state->values + state->count, other->values,
               (size_t)other->count * sizeof(struct exact));
    } else if (count > MOST_EXACT) {
        if (!is_sketch(state))
            become_sketch(state, count);
        add_to_sketch(&state->sketch, other, 1);
    }
    state->count = count;
}

static const char *add(const struct aggregate *self, void *into, const struct value *input,
                       uint64_t arrival UNUSED) {
    struct quantiles *state = into;
    if (value_is_null(*input))
        return NULL;
    if (is_sketch(state)) {
        sketch_add(&state->sketch, number_real(*input), 1);
        state->count++;
    } else if ((size_t)state->count < state->capacity && state->count < MOST_EXACT) {
        state->values[state->count++] = exact_of(*input);
    } else {
        struct exact value = exact_of(*input);
        merge(self, state, &(struct quantiles){1, .values = &value});
    }
    return NULL;
}

/* What was merged together lies together, most often at the front. */
static bool remove_run(struct quantiles *state, const struct quantiles *run) {
    const size_t count = (size_t)run->count, left = (size_t)state->count - count;
    for (size_t at = 0; at <= left; at++) {
        struct exact *place = state->values + at;
        if (memcmp((const char *)place, (const char *)run->values, count * sizeof *place) == 0) {
            memmove(place, place + count, (left - at) * sizeof *place);
            return true;
        }
    }
    return false;
}

static bool subtract(const struct aggregate *self UNUSED, void *whole, const void *from) {
    struct quantiles *state = whole;
    const struct quantiles *part = from;
    const int64_t left = state->count - part->count;
    if (part->count == 0)
        return true;
    if (is_sketch(state) ? left <= MOST_EXACT : !remove_run(state, part))
        return false;
    if (is_sketch(state))
        add_to_sketch(&state->sketch, part, -1);
    state->count = left;
    return true;
}

static bool is_before(struct exact a, struct exact b) {
    return a.near < b.near || (a.near == b.near && a.rest < b.rest);
}

/* Puts `value` at or below `place` in a heap that has its least on top. */
static void sink(struct exact *heap, size_t count, size_t place, struct exact value) {
    for (size_t child; (child = 2 * place + 1) < count; place = child) {
        child += child + 1 < count && is_before(heap[child + 1], heap[child]);
        if (!is_before(heap[child], value))
            break;
        heap[place] = heap[child];
    }
    heap[place] = value;
}

/* Keeps a heap of the values beyond the rank. For the usual p99 that is a tiny one. */
static struct exact select_exact(const struct quantiles *state, size_t rank) {
    struct exact heap[MOST_EXACT];
    const size_t count = (size_t)state->count, kept = count - rank;
    memcpy(heap, state->values, kept * sizeof *heap);
    for (size_t place = kept / 2; place-- > 0;)
        sink(heap, kept, place, heap[place]);
    for (size_t i = kept; i < count; i++)
        if (is_before(heap[0], state->values[i]))
            sink(heap, kept, 0, state->values[i]);
    return heap[0];
}

static struct value result(const struct aggregate *self, void *whole, struct buffer *out UNUSED) {
    const struct quantiles *state = whole;
    if (state->count == 0)
        return NULL_VALUE;
    const int64_t place = (int64_t)ceil(self->quantile * (double)state->count);
    const int64_t rank = place < state->count ? place : state->count - 1;
    if (is_sketch(state))
        return number_of_double(sketch_at(&state->sketch, rank));
    const struct exact found = select_exact(state, (size_t)rank);
    return number_of_exact((long double)found.near + found.rest);
}

static void release(const struct aggregate *self UNUSED, void *whole) {
    struct quantiles *state = whole;
    if (is_sketch(state))
        sketch_free(&state->sketch);
    else
        free(state->values);
}

static void save(const void *whole, struct buffer *out) {
    const struct quantiles *state = whole;
    save_count(out, (uint64_t)state->count);
    if (is_sketch(state)) {
        sketch_save(&state->sketch, out);
        return;
    }
    for (int64_t i = 0; i < state->count; i++) {
        buffer_append(out, &state->values[i].near, sizeof(double));
        if (may_have_rest(state->values[i].near))
            buffer_append(out, &state->values[i].rest, sizeof(double));
    }
}

static bool restore_exact(struct text *saved, struct exact *value) {
    value->rest = 0;
    return restore_bytes(saved, &value->near, sizeof(double)) && !isnan(value->near) &&
           (!may_have_rest(value->near) ||
            (restore_bytes(saved, &value->rest, sizeof(double)) && isfinite(value->rest)));
}

static bool restore(const struct aggregate *self UNUSED, void *whole, struct text *saved) {
    struct quantiles *state = whole;
    uint64_t count;
    if (!restore_count(saved, &count) || count > MOST_SAVED_VALUES)
        return false;
    state->count = (int64_t)count;
    if (is_sketch(state))
        return sketch_restore(&state->sketch, state->count, saved);
    state->values = xgrow(NULL, &state->capacity, count + 1, sizeof(struct exact));
    for (size_t i = 0; i < count; i++)
        if (!restore_exact(saved, &state->values[i]))
            return false;
    return true;
}

const struct aggregate_type quantile_type = {sizeof(struct quantiles),
                                             .numeric = true,
                                             .grows = true,
                                             .add = add,
                                             .merge = merge,
                                             .subtract = subtract,
                                             .result = result,
                                             .release = release,
                                             .save = save,
                                             .restore = restore};
