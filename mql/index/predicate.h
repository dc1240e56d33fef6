/* The parts of a "where", and what the index can do with each. */
#ifndef MQL_INDEX_PREDICATE_H
#define MQL_INDEX_PREDICATE_H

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

struct predicate {
    struct origin *origin;
    struct form form;
    struct formula test; /* Not for members or a range, where the lookup is the whole answer. */
    struct operand *operand;
    size_t users;

    /* Numbers of events. */
    uint64_t held_at, tried_at, failed_at;

    struct subscription *first_hanging;
};

struct predicates {
    struct predicate **list;
    size_t count, capacity;
};

void predicates_add(struct predicates *predicates, struct predicate *predicate);

#endif
