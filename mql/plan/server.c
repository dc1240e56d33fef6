/* The half of a query that runs where events are produced. It sends only what the other half needs.
 */
#include "mql/plan/clauses.h"

struct needs {
    struct arena *arena;
    struct items items;
    bool everything;
};

static void need(struct needs *needs, const struct node *node) {
    if (!node)
        return;
    for (size_t i = 0; i < node->count; i++)
        need(needs, node->operands[i]);
    struct node *property = node_without_operands(node);
    property->path = path_before_wildcard(node->path);
    if (node->kind == NODE_STAR || (node->kind == NODE_PROPERTY && property->path.count == 0))
        needs->everything = true;
    else if (node->kind == NODE_PROPERTY || node->kind == NODE_PREFIX)
        ARENA_PUSH(needs->arena, needs->items.list, needs->items.count)->node = property;
}

static void need_items(struct needs *needs, struct items items) {
    for (size_t i = 0; i < items.count; i++)
        need(needs, items.list[i].node);
}

static struct needs needs_of(struct plan *plan, const struct query *query,
                             const struct timing *timing) {
    struct needs needs = {.arena = &plan->chain->arena};
    need_items(&needs, query->select);
    for (size_t i = 0; i < query->join_count; i++)
        need(&needs, query->joins[i].on);
    need(&needs, query->where);
    need_items(&needs, query->group);
    need(&needs, query->anomaly.of);
    need(&needs, query->having);
    need_items(&needs, query->order);
    if (timing->time)
        need(&needs, parse_expression(plan_source(plan, "--time", timing->time)));
    if (query_names_streams(query))
        need(&needs, node_key(query->select.list->node->place, STREAM_TAG));
    return needs;
}

void plan_server(struct plan *plan, const struct query *query, const struct timing *timing) {
    plan_any_stream(plan, query);
    plan_sample(plan, &query->sample, timing);
    if (query->where)
        plan_filter(plan, query->where);
    const struct needs needs = needs_of(plan, query, timing);
    plan->compiler.quiet = true; /* Some of the names are aliases, and many come twice. */
    if (!needs.everything)
        plan_map(plan, needs.items);
    plan->compiler.quiet = false;
}
