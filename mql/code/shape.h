/* The layout of a row: its keys, and the registers that hold their values. */
#ifndef MQL_CODE_SHAPE_H
#define MQL_CODE_SHAPE_H

#include "libcommon/base/table.h"
#include "mql/code/machine.h"
#include "mql/lang/tree.h"

enum null_rule {
    NULL_LEFT_OUT, /* And an earlier value of the same name stands. */
    NULL_WRITTEN,
};

struct column {
    struct text label;        /* "name": */
    struct registers sources; /* The last that is not null wins. Empty if there are children. */
    enum null_rule nulls;
    struct column *first_child, *last_child, *next;
};

static inline struct text member_key(const struct column *member) {
    return (struct text){member->label.data, member->label.length - 1};
}

struct shape {
    struct arena *arena;
    struct column root;
    struct table members; /* By parent and name. */

    /* Members of another object can be copied in: all of them, or those with certain prefixes. */
    bool copies_all;
    struct text *prefixes;
    size_t prefix_count;
    struct column *copies; /* Their place in the order. */
};

struct shape *shape_new(struct arena *arena); /* It lasts as long as the arena. */

/* Returns true if there was already a value at that path. */
bool shape_add(struct shape *shape, struct path path, reg value, enum null_rule nulls);

/* An empty prefix copies everything, nulls included. */
void shape_copy(struct shape *shape, struct text prefix);
bool shape_copies(const struct shape *shape, struct text name);

const struct column *shape_find(const struct shape *shape, const struct column *parent,
                                struct text name);

const char *shape_describe(const struct shape *shape); /* Its top-level keys, for the listing. */

/* Adds the registers that the shape reads. */
void shape_sources(const struct shape *shape, struct registers *sources);

/* `other` is the object to copy from, if the shape does that. */
void shape_write(struct buffer *out, const struct shape *shape, struct machine *machine,
                 struct value other);

/* Its detail is a shape, and its first argument is `other`. */
extern const struct function row_function;

#endif
