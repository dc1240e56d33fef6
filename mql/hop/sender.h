/* What a router and a combiner have in common. */
#ifndef MQL_HOP_SENDER_H
#define MQL_HOP_SENDER_H

#include "mql/hop/hop.h"

struct sender {
    struct step step;
    uint32_t route_keys;
    int64_t grain; /* The watermark is worth sending only when it passes a multiple of this. */
    int64_t group; /* Of the last record. */
    int64_t told_settled, told_now;
    bool told_idle;
    struct buffer spare;
};

void *sender_new(struct chain *chain, const struct step_type *type, size_t size,
                 struct step *replaced, uint32_t key_count, uint32_t route_keys);

/* Returns the place to append one record to. Call chain_end_row() after. */
struct buffer *sender_start_record(struct sender *sender, const struct value *keys);

bool sender_has_news(const struct sender *sender);
void sender_tell_time(struct sender *sender);

bool sender_is_about_to_idle(const struct sender *sender, struct moment moment);

/* Tells of silence, if it must. Returns how long to wait before the next tick. */
int64_t sender_rest(struct sender *sender, struct moment moment);

#endif
