#include "mql/hop/sender.h"

static struct value take(struct step *step, const struct arrival *arrival) {
    struct sender *sender = (struct sender *)step;
    if (step->traits.minds_each_moment)
        sender_tell_time(sender);
    struct buffer *out = sender_start_record(sender, arrival->keys);
    buffer_append_text(out, value_span(arrival->values[0]));
    buffer_append_byte(out, '\n');
    chain_end_row(step->stage->chain);
    return NULL_VALUE;
}

static int64_t tick(struct step *step, struct moment moment) {
    struct sender *sender = (struct sender *)step;
    if (sender_has_news(sender))
        sender_tell_time(sender);
    return sender_rest(sender, moment);
}

static void finish(struct step *step) {
    sender_tell_time((struct sender *)step);
}

static void release(struct step *step) {
    buffer_free(&((struct sender *)step)->spare);
}

struct step *router_new(struct chain *chain, struct step *replaced, uint32_t route_keys) {
    static const struct step_type type = {"route", take, .tick = tick, .finish = finish,
                                          .release = release};
    return sender_new(chain, &type, sizeof(struct sender), replaced, route_keys, route_keys);
}
