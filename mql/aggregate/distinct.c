/* f(distinct x): a set of values, which are given to f when the result is wanted. */
#include <stdalign.h>
#include <stdlib.h>

#include "libcommon/base/alloc.h"
#include "libcommon/base/table.h"
#include "libcommon/json/canonical.h"
#include "libcommon/json/number.h"
#include "mql/aggregate/aggregate.h"
#include "mql/aggregate/saving.h"

struct set {
    struct table members; /* By canonical JSON. */
    struct buffer spare;
};

struct member {
    uint64_t first_arrival;
    uint64_t holders; /* How many of the merged sets have it. */
};

/* The detail of f(distinct x): f, and a state in which to work out its result. */
struct workspace {
    struct aggregate inner;
    struct budget budget;
    alignas(max_align_t) char state[];
};

static struct set *set_in(void *state) {
    struct set **set = state;
    if (!*set) {
        *set = xcalloc(1, sizeof **set);
        (*set)->members = table_new(sizeof(struct member));
        (*set)->members.is_one_of_many = true;
    }
    return *set;
}

static const struct table *members_of(const void *state) {
    static const struct table none = {0};
    const struct set *set = *(struct set *const *)state;
    return set ? &set->members : &none;
}

static const char *add(const struct aggregate *self, void *state, const struct value *input,
                       uint64_t arrival) {
    if (value_is_null(*input))
        return NULL;
    struct set *set = set_in(state);
    const struct text key = canonical_key(input, 1, &set->spare);
    if (table_find(&set->members, key))
        return NULL;
    const char *refusal = allowance_take(&self->budget->distinct, 1);
    if (!refusal)
        *(struct member *)table_insert(&set->members, key) = (struct member){arrival, 1};
    return refusal;
}

static void merge_member(const struct aggregate *self, void *into, struct text key,
                         uint64_t arrival) {
    struct table *members = &set_in(into)->members;
    struct member *member = table_find(members, key);
    if (!member) {
        member = table_insert(members, key);
        self->budget->distinct.used++;
    }
    if (member->holders++ == 0 || arrival < member->first_arrival)
        member->first_arrival = arrival;
}

static void merge(const struct aggregate *self, void *into, const void *from) {
    const struct table *others = members_of(from);
    for (const struct member *other = table_first(others); other; other = table_next(other))
        merge_member(self, into, table_key(others, other), other->first_arrival);
}

static bool subtract(const struct aggregate *self, void *state, const void *from) {
    const struct table *others = members_of(from);
    for (const struct member *other = table_first(others); other; other = table_next(other)) {
        struct table *members = &set_in(state)->members;
        struct member *member = table_find(members, table_key(others, other));
        if (--member->holders == 0) {
            table_remove(members, member);
            allowance_return(&self->budget->distinct, 1);
        }
    }
    return true;
}

static struct value count_members(const struct aggregate *self UNUSED, void *state,
                                  struct buffer *out UNUSED) {
    return value_of_int((int64_t)members_of(state)->count);
}

static struct value inner_result(const struct aggregate *self, void *state, struct buffer *out) {
    const struct aggregate *inner = self->inner;
    const struct table *members = members_of(state);
    void *inner_state = ((struct workspace *)self->detail)->state;
    for (const struct member *member = table_first(members); member; member = table_next(member)) {
        const struct value value = value_of_json(table_key(members, member));
        const struct value input = inner->type->numeric ? number_of(value) : value;
        inner->type->add(inner, inner_state, &input, member->first_arrival);
    }
    struct value result = inner->type->result(inner, inner_state, out);
    if (value_is_borrowed(result) && out->length == 0) { /* It must outlast the inner state. */
        value_write(out, result);
        result = value_of_json(buffer_text(out));
    }
    aggregate_clear(inner, inner_state);
    return result;
}

static void release(const struct aggregate *self, void *state) {
    struct set *set = *(struct set **)state;
    if (!set)
        return;
    allowance_return(&self->budget->distinct, set->members.count);
    table_free(&set->members);
    buffer_free(&set->spare);
    free(set);
}

static void save(const void *state, struct buffer *out) {
    const struct table *members = members_of(state);
    save_count(out, members->count);
    for (const struct member *member = table_first(members); member; member = table_next(member)) {
        save_count(out, member->first_arrival);
        save_text(out, table_key(members, member));
    }
}

static bool restore(const struct aggregate *self, void *state, struct text *saved) {
    uint64_t count, arrival;
    if (!restore_count(saved, &count))
        return false;
    for (struct text key; count > 0; count--) {
        if (!restore_count(saved, &arrival) || !restore_json(saved, &key))
            return false;
        merge_member(self, state, key, arrival);
    }
    return true;
}

static const struct aggregate_type distinct_type = {
    sizeof(struct set *),   .grows = true,      .add = add,   .merge = merge,
    .result = inner_result, .release = release, .save = save, .restore = restore};

/* Subtracting leaves first_arrival stale, which a count alone does not mind. */
static const struct aggregate_type count_distinct_type = {
    sizeof(struct set *), .grows = true,        .add = add,
    .merge = merge,       .subtract = subtract, .result = count_members,
    .release = release,   .save = save,         .restore = restore};

static void clear_workspace(void *object) {
    struct workspace *workspace = object;
    aggregate_clear(&workspace->inner, workspace->state);
}

struct aggregate aggregate_distinct(struct arena *arena, struct aggregate inner) {
    struct workspace *workspace = arena_alloc(arena, sizeof *workspace + inner.type->size);
    workspace->inner = inner;
    workspace->inner.budget = &workspace->budget;
    workspace->budget.bytes.limit = UINT32_MAX; /* What it is given has been allowed for already. */
    arena_defer(arena, clear_workspace, workspace);
    return (struct aggregate){inner.type == &count_type ? &count_distinct_type : &distinct_type,
                              .inner = &workspace->inner, .detail = workspace};
}
