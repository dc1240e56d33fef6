/* The parts of a "where", and what the index can do with each. */
#ifndef MQL_INDEX_PREDICATE_H
#define MQL_INDEX_PREDICATE_H

#include "libcommon/base/alloc.h"
#include "mql/index/formula.h"

/* Numbers from `low` to `high`, both included. Long doubles hold every integer and double, and
 * leave room between them, so an open end is just the next one in. */
struct range {
    long double low, high;
};

/* What a condition says about one operand. */
struct form {
    enum { FORM_OTHER, FORM_MEMBERS, FORM_RANGE, FORM_TEXT } kind;
    const struct node *operand;
    struct nodes members; /* Constants, one of which it equals. */
    struct range range;
    struct text literal; /* Its text form contains this, if the condition holds. It may be empty. */
};

struct conjunct {
    const struct node *node;
    struct form form;
};

/* Cuts a condition at its "and"s. Ranges of one operand are joined into one. */
struct conjunct *conjuncts_of(const struct node *condition, size_t *count);

/* A subscription that hangs on a predicate. Another of its predicates is looked at first, since
 * that turns most away without a visit to the subscription. */
struct hanging {
    struct subscription *subscription;
    const struct predicate *guard;
};

struct predicate {
    uint64_t held_at, tried_at, failed_at; /* Numbers of events. */
    struct hanging *hanging;
    size_t hanging_count;

    struct operand *operand; /* NULL unless it is looked up. */
    struct form form;
    struct formula test; /* Not for members or a range, where the lookup is the whole answer. */
    struct origin *origin;
    size_t users;
};

struct predicates {
    struct predicate **list;
    size_t count, capacity;
};

static inline void predicates_add(struct predicates *predicates, struct predicate *predicate) {
    if (predicates->count == predicates->capacity)
        predicates->list = xgrow(predicates->list, &predicates->capacity, predicates->count + 1,
                                 sizeof(struct predicate *));
    predicates->list[predicates->count++] = predicate;
}

#endif
