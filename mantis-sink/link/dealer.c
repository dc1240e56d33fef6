#include "mantis-sink/link/dealer.h"

enum { FULL_HAND = 256 << 10, LARGEST_DEAL = 128 << 10 };

static bool feeds(const struct dealer *dealer, size_t index) {
    return dealer->route != ROUTE_IN_ORDER || index % dealer->own_count == dealer->own_index;
}

static bool has_room(const struct dealer *dealer, size_t index) {
    return dealer->hands[index].backlog < FULL_HAND;
}

/* Watermarks go even to a hand that gets no events, so no backlog may be left to grow for ever. */
bool dealer_is_held_up(const struct dealer *dealer) {
    const bool needs_all = dealer->route == ROUTE_KEY || dealer->route == ROUTE_BROADCAST;
    bool any_has_room = false;
    for (size_t i = 0; i < dealer->count; i++) {
        if (needs_all ? !has_room(dealer, i) : dealer->hands[i].backlog >= 4 * FULL_HAND)
            return true;
        any_has_room |= feeds(dealer, i) && has_room(dealer, i);
    }
    return !any_has_room;
}

static void give(struct dealer *dealer, size_t index, struct text lines, int64_t records) {
    struct hand *hand = &dealer->hands[index];
    buffer_append_text(hand->out, lines);
    hand->backlog += lines.length;
    hand->records += records;
    dealer->given += records;
}

static size_t next_in_turn(struct dealer *dealer) {
    for (size_t tried = 0;; tried++) {
        const size_t index = dealer->next++ % dealer->count;
        if (feeds(dealer, index) && (has_room(dealer, index) || tried >= dealer->count))
            return index;
    }
}

static void deal_records(struct dealer *dealer, struct text lines, int64_t count) {
    dealer->taken += count;
    if (dealer->route == ROUTE_KEY)
        give(dealer, (size_t)dealer->group * dealer->count / KEY_GROUPS, lines, count);
    else if (dealer->route != ROUTE_BROADCAST)
        give(dealer, next_in_turn(dealer), lines, count);
    for (size_t i = 0; dealer->route == ROUTE_BROADCAST && i < dealer->count; i++)
        give(dealer, i, lines, count);
}

/* The lanes of several workers would be mixed up where their streams are merged. */
static void deal_control(struct dealer *dealer, struct link_piece piece) {
    const bool of_lanes = control_is_of_lanes(piece.control);
    if (piece.control.kind == CONTROL_GROUP)
        dealer->group = (int64_t)((uint64_t)piece.control.numbers[0] % KEY_GROUPS);
    else if (piece.control.kind == CONTROL_PARTIAL)
        deal_records(dealer, piece.lines, 1);
    else if (piece.control.kind == CONTROL_WATERMARK || piece.control.kind == CONTROL_IDLE ||
             (of_lanes && (dealer->own_count == 1 || dealer->route == ROUTE_IN_ORDER)))
        for (size_t i = 0; i < dealer->count; i++)
            if (!of_lanes || feeds(dealer, i))
                give(dealer, i, piece.lines, 0);
}

/* Even a short input is shared out among them all. */
void dealer_deal(struct dealer *dealer, struct text lines) {
    const bool spreads = dealer->route <= ROUTE_IN_ORDER && dealer->count > 1;
    const size_t even = lines.length / dealer->count;
    const size_t most = !spreads ? SIZE_MAX : even < LARGEST_DEAL ? even : LARGEST_DEAL;
    while (lines.length > 0) {
        const struct link_piece piece = link_take(&lines, most);
        if (!piece.is_control)
            deal_records(dealer, piece.lines, piece.events);
        else if (!dealer->refused)
            deal_control(dealer, piece);
        else
            buffer_append_text(dealer->refused, piece.lines);
    }
}
