#include "mql/index/ranges.h"

#include <math.h>
#include <stdlib.h>

#include "libcommon/json/number.h"

struct range_link {
    struct predicate *predicate;
    struct range_link *next;
};

static int ascending(const void *left, const void *right) {
    const long double a = *(const long double *)left, b = *(const long double *)right;
    return (a > b) - (a < b);
}

/* The last that starts at or before the number. The first starts before any. */
static size_t stretch_of(const struct ranges *ranges, long double number) {
    size_t first = 0;
    for (size_t count = ranges->cut_count; count > 1; count -= count / 2)
        first += (count / 2) * (ranges->cuts[first + count / 2] <= number);
    return first;
}

static void make_cuts(struct ranges *ranges, struct arena *arena, struct predicates all) {
    long double *cuts = ranges->cuts = arena_alloc(arena, (2 * all.count + 1) * sizeof *cuts);
    size_t count = 0;
    cuts[count++] = -INFINITY;
    for (size_t i = 0; i < all.count; i++) {
        cuts[count++] = all.list[i]->form.range.low;
        cuts[count++] = nextafterl(all.list[i]->form.range.high, INFINITY);
    }
    qsort(cuts, count, sizeof *cuts, ascending);
    for (size_t i = 0; i < count; i++)
        if (i == 0 || cuts[i] != cuts[ranges->cut_count - 1])
            cuts[ranges->cut_count++] = cuts[i];
    ranges->near_cuts = arena_alloc(arena, ranges->cut_count * sizeof *ranges->near_cuts);
    for (size_t i = 0; i < ranges->cut_count; i++) {
        const double near = (double)cuts[i];
        ranges->near_cuts[i] = near < cuts[i] ? nextafter(near, INFINITY) : near;
    }
}

static void link_at(struct ranges *ranges, struct arena *arena, size_t node,
                    struct predicate *predicate) {
    struct range_link *link = arena_alloc(arena, sizeof *link);
    *link = (struct range_link){predicate, ranges->tree[node]};
    ranges->tree[node] = link;
}

static void enter(struct ranges *ranges, struct arena *arena, struct predicate *predicate) {
    const struct range range = predicate->form.range;
    size_t from = ranges->cut_count + stretch_of(ranges, range.low);
    size_t to = ranges->cut_count + stretch_of(ranges, range.high) + 1;
    for (; range.low <= range.high && from < to; from /= 2, to /= 2) {
        if (from % 2)
            link_at(ranges, arena, from++, predicate);
        if (to % 2)
            link_at(ranges, arena, --to, predicate);
    }
}

/* Ends each node's list with its parent's, so that a stretch's list is all that holds it. */
static void chain_upwards(struct ranges *ranges) {
    for (size_t node = 2; node < 2 * ranges->cut_count; node++) {
        struct range_link **end = &ranges->tree[node];
        while (*end)
            end = &(*end)->next;
        *end = ranges->tree[node / 2];
    }
}

struct ranges ranges_new(struct arena *arena, struct predicates all) {
    struct ranges ranges = {0};
    if (all.count == 0)
        return ranges;
    make_cuts(&ranges, arena, all);
    ranges.tree = arena_alloc(arena, 2 * ranges.cut_count * sizeof(struct range_link *));
    for (size_t i = 0; i < all.count; i++)
        enter(&ranges, arena, all.list[i]);
    chain_upwards(&ranges);
    return ranges;
}

static size_t stretch_of_double(const struct ranges *ranges, double number) {
    const double *first = ranges->near_cuts;
    for (size_t count = ranges->cut_count; count > 1; count -= count / 2)
        first += (count / 2) & -(size_t)(first[count / 2] <= number);
    return (size_t)(first - ranges->near_cuts);
}

void ranges_find(const struct ranges *ranges, struct value number, struct predicates *held) {
    const double real = number_real(number);
    const size_t stretch = fabs(real) < 0x1p53 ? stretch_of_double(ranges, real)
                                               : stretch_of(ranges, number_exact(number));
    for (const struct range_link *link = ranges->tree[ranges->cut_count + stretch]; link;
         link = link->next)
        predicates_add(held, link->predicate);
}
