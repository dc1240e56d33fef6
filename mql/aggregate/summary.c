#include "mql/aggregate/summary.h"

#include <stdalign.h>

void summary_append(struct summary *summary, struct arena *arena, struct aggregate aggregate,
                    uint32_t input) {
    const struct summary_part part = {aggregate, summary->size, input};
    *ARENA_PUSH(arena, summary->states, summary->state_count) = part;
    *ARENA_PUSH(arena, summary->results, summary->result_count) = part;
    summary->size += (aggregate.type->size + alignof(max_align_t) - 1) & -alignof(max_align_t);
}

void summary_share(struct summary *summary, struct arena *arena, struct aggregate aggregate,
                   size_t earlier) {
    struct summary_part part = summary->results[earlier];
    part.aggregate = aggregate;
    *ARENA_PUSH(arena, summary->results, summary->result_count) = part;
}

void summary_bind(struct summary *summary, struct budget *budget) {
    for (size_t i = 0; i < summary->state_count; i++)
        summary->states[i].aggregate.budget = budget;
    for (size_t i = 0; i < summary->result_count; i++)
        summary->results[i].aggregate.budget = budget;
}

void summary_merge(const struct summary *summary, char *into, const char *from) {
    for (size_t i = 0; i < summary->state_count; i++) {
        const struct summary_part *part = &summary->states[i];
        part->aggregate.type->merge(&part->aggregate, into + part->offset, from + part->offset);
    }
}

void summary_clear(const struct summary *summary, char *block) {
    for (size_t i = 0; i < summary->state_count; i++)
        aggregate_clear(&summary->states[i].aggregate, block + summary->states[i].offset);
}

void summary_results(const struct summary *summary, char *block, struct value *values,
                     struct buffer *texts) {
    for (size_t i = 0; i < summary->result_count; i++) {
        const struct summary_part *part = &summary->results[i];
        buffer_reset(&texts[i]);
        values[i] = part->aggregate.type->result(&part->aggregate, block + part->offset, &texts[i]);
    }
}

void summary_save(const struct summary *summary, const char *block, struct buffer *out) {
    for (size_t i = 0; i < summary->state_count; i++)
        aggregate_save(&summary->states[i].aggregate, block + summary->states[i].offset, out);
}

bool summary_restore(const struct summary *summary, char *block, struct text *saved) {
    for (size_t i = 0; i < summary->state_count; i++)
        if (!aggregate_restore(&summary->states[i].aggregate, block + summary->states[i].offset,
                               saved))
            return false;
    return true;
}
