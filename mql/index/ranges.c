#include "mql/index/ranges.h"

#include <math.h>
#include <stdlib.h>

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

struct ranges ranges_new(struct arena *arena, struct predicates all) {
    struct ranges ranges = {0};
    if (all.count == 0)
        return ranges;
    make_cuts(&ranges, arena, all);
    ranges.tree = arena_alloc(arena, 2 * ranges.cut_count * sizeof(struct range_link *));
    for (size_t i = 0; i < all.count; i++)
        enter(&ranges, arena, all.list[i]);
    return ranges;
}

void ranges_find(const struct ranges *ranges, long double number, struct predicates *held) {
    for (size_t node = ranges->cut_count + stretch_of(ranges, number); node > 0; node /= 2)
        for (const struct range_link *link = ranges->tree[node]; link; link = link->next)
            predicates_add(held, link->predicate);
}
