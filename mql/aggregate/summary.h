/* All the aggregates of one query. Their states lie side by side, in one block for each group. */
#ifndef MQL_AGGREGATE_SUMMARY_H
#define MQL_AGGREGATE_SUMMARY_H

#include "mql/aggregate/aggregate.h"

struct summary_part {
    struct aggregate aggregate;
    size_t offset;  /* Of its state in the block. */
    uint32_t input; /* Where its input starts, among the values of an event. */
};

struct summary {
    /* Results can share a state: p50(x) with p99(x), and sum(x) with average(x). */
    struct summary_part *states, *results;
    size_t state_count, result_count;
    size_t size; /* Of a block, which is empty when zeroed. */
};

/* Adds a result with a state of its own, or one that reads the state of an earlier result. */
void summary_append(struct summary *summary, struct arena *arena, struct aggregate aggregate,
                    uint32_t input);
void summary_share(struct summary *summary, struct arena *arena, struct aggregate aggregate,
                   size_t earlier);

/* Has every aggregate draw on this budget. */
void summary_bind(struct summary *summary, struct budget *budget);

/* Returns NULL, or why some aggregate did not take its input. The others still do. */
static inline const char *summary_add(const struct summary *summary, char *block,
                                      const struct value *values, uint64_t arrival) {
    const char *refusal = NULL;
    for (size_t i = 0; i < summary->state_count; i++) {
        const struct summary_part *part = &summary->states[i];
        const char *own = part->aggregate.type->add(&part->aggregate, block + part->offset,
                                                    &values[part->input], arrival);
        refusal = own ? own : refusal;
    }
    return refusal;
}

void summary_merge(const struct summary *summary, char *into, const char *from);
void summary_clear(const struct summary *summary, char *block);

/* One value for each result, and one buffer for the text of each. */
void summary_results(const struct summary *summary, char *block, struct value *values,
                     struct buffer *texts);

/* As aggregate_save() and aggregate_restore(). */
void summary_save(const struct summary *summary, const char *block, struct buffer *out);
bool summary_restore(const struct summary *summary, char *block, struct text *saved);

#endif
