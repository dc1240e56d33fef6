/* Which subscribers get an event. */
#include "libcommon/base/alloc.h"
#include "libcommon/cli/report.h"
#include "libcommon/json/string.h"
#include "libcommon/json/walk.h"
#include "mantis-sink/sse/member.h"

static void offer(struct audience *audience, struct group *group) {
    if (group->offered_at == audience->event)
        return;
    group->offered_at = audience->event;
    audience->offered = xgrow(audience->offered, &audience->offered_capacity,
                              audience->offered_count + 1, sizeof(struct group *));
    audience->offered[audience->offered_count++] = group;
}

static void offer_as_routed(struct audience *audience, struct value ids) {
    struct value none, id;
    for (struct walk walk = walk_start(ids); walk_next(&walk, &none, &id);) {
        if (!value_is_string(id))
            continue;
        for (struct listing *listing =
                 roster_find(&audience->roster, string_content(id, &audience->spare));
             listing; listing = listing->next)
            offer(audience, CONTAINER_OF(listing, struct group, listing));
    }
}

static bool accepts(const struct member *member) {
    const struct index *index = member->audience->index;
    const struct value event = index_event(index);
    const struct strings terms = member->wishes.terms;
    for (size_t i = 0; i < terms.count; i++)
        if (!memmem(event.json, event.length, terms.items[i], strlen(terms.items[i])))
            return false;
    return !member->outbox.ended && member->outbox.channel->state == CHANNEL_OPEN &&
           (!member->filter || index_has_matched(index, member->filter));
}

/* The one that has waited longest, unless it is full and another is not. */
static bool goes_before(const struct member *a, const struct member *b) {
    return a->outbox.full != b->outbox.full ? b->outbox.full : a->last_turn < b->last_turn;
}

static void deal(struct audience *audience, const struct group *group) {
    struct member *chosen = NULL;
    for (struct member *member = group->members; member; member = member->next_in_group)
        if ((!chosen || goes_before(member, chosen)) && accepts(member))
            chosen = member;
    if (!chosen)
        return;
    chosen->last_turn = ++audience->turn;
    const struct value event = group->criterion ? index_project(audience->index, group->criterion)
                                                : index_event(audience->index);
    outbox_put(&chosen->outbox, value_span(event));
}

/* Its subscription goes at once, since its connection may take seconds to close. */
static void evict(struct audience *audience, struct subscription *costly) {
    struct group *group = subscription_owner(costly);
    report("a subscription was ended, since its query was too costly");
    for (struct member *member = group->members; member; member = member->next_in_group) {
        if (costly == group->criterion || costly == member->filter)
            outbox_dismiss(&member->outbox,
                           "the query is too costly: a regex backtracked too far on an event");
        member->filter = costly == member->filter ? NULL : member->filter;
    }
    if (costly == group->criterion) {
        roster_remove(&audience->roster, &group->listing);
        group->criterion = NULL;
    }
    index_remove(audience->index, costly);
}

/* A publisher has sampled and filtered already, and to do it again would sample twice. */
void audience_deliver(struct audience *audience) {
    const struct value ids = index_matched_clients(audience->index);
    const bool routed = audience->roster.followed && ids.kind == VALUE_ARRAY;
    const struct matches *matches = index_match(audience->index, NULL);
    audience->event++;
    audience->offered_count = 0;
    for (size_t i = 0; i < matches->count; i++) {
        struct group *group = subscription_owner(matches->list[i]);
        if (!group->criterion || (!routed && group->criterion == matches->list[i]))
            offer(audience, group);
    }
    if (routed)
        offer_as_routed(audience, ids);
    for (size_t i = 0; i < audience->offered_count; i++)
        deal(audience, audience->offered[i]);

    const struct matches *costly = index_undecided(audience->index);
    for (size_t i = 0; i < costly->count; i++)
        evict(audience, costly->list[i]);
}
