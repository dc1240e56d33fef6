/* What the files of the index share. */
#ifndef MQL_INDEX_PARTS_H
#define MQL_INDEX_PARTS_H

#include "mql/index/index.h"
#include "mql/index/operand.h"

struct subscription {
    /* What matching reads comes first, in one cache line. */
    void *owner;
    uint64_t matched_at;
    struct predicate **predicates;
    size_t predicate_count;
    bool in_every_stream;
    bool settled_by_guard; /* Its hook and its guard are all that it asks of an event. */
    bool throttled;        /* By the strategy RPS, which must see every event. */

    struct origin *origin;
    const struct query *query;
    size_t place;           /* In the index's list. */
    struct streams streams; /* Of "from" and every "join". */
    struct formula sample, projection;
    int64_t started_at, second, count_in_second;
};

struct index {
    const struct settings *settings;
    struct host host;
    uint32_t regex_allowance;
    struct matches all;
    struct table predicates, operands; /* Each by the fingerprint of its tree. */

    /* What has to be made afresh after a change. Nothing is compiled again. */
    bool changed;
    struct arena tables;
    struct scanner *scanner;
    struct value *scanned;
    uint32_t tag_field, clients_field;
    struct subscription **unhung, **candidates; /* Each has room for all. */
    size_t unhung_count;

    struct text rest; /* Of the lines. */
    uint64_t event;   /* The number of the one in hand. */
    struct predicates held;
    struct matches matched, undecided;
    struct buffer spare;
};

void matches_add(struct matches *matches, struct subscription *subscription);

#endif
