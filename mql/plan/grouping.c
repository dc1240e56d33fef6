#include "mql/plan/grouping.h"

#include <inttypes.h>

#include "libcommon/json/number.h"
#include "mql/steps/steps.h"

/* The entry for a key, which is 0 if it is new. */
static uint32_t *entry(struct table *table, struct text key) {
    uint32_t *index = table_find(table, key);
    return index ? index : table_insert(table, key);
}

static uint32_t *given_for(const struct grouping *grouping, const struct node *node) {
    return entry(grouping->givens, node_fingerprint(node));
}

static struct arena *arena_of(const struct grouping *grouping) {
    return &grouping->plan->chain->arena;
}

struct grouping grouping_start(struct plan *plan, struct window_shape shape,
                               const struct timing *timing) {
    struct arena *arena = &plan->chain->arena;
    return (struct grouping){
        .plan = plan,
        .spec = {.shape = shape, .timing = *timing, .counted_keys = plan->keys.count},
        .keys = plan_registers(plan, plan->keys.list, plan->keys.count),
        .givens = table_in_arena(arena, sizeof(uint32_t)),
        .states = table_in_arena(arena, sizeof(uint32_t)),
        .numbers = table_in_arena(arena, sizeof(uint32_t)),
    };
}

void grouping_add_key(struct grouping *grouping, const struct node *meaning, reg value) {
    if (meaning)
        *given_for(grouping, meaning) = GIVEN_KEYS + grouping->keys.count;
    registers_add(arena_of(grouping), &grouping->keys, value);
}

static uint32_t last_result(const struct grouping *grouping) {
    return GIVEN_KEYS + grouping->keys.count + (uint32_t)grouping->spec.summary.result_count - 1;
}

uint32_t grouping_add(struct grouping *grouping, struct aggregate aggregate,
                      struct registers inputs) {
    summary_append(&grouping->spec.summary, arena_of(grouping), aggregate, grouping->inputs.count);
    for (uint32_t i = 0; i < inputs.count; i++)
        registers_add(arena_of(grouping), &grouping->inputs, inputs.list[i]);
    return last_result(grouping);
}

bool is_aggregate_call(const struct node *node) {
    return node->kind == NODE_CALL && aggregate_find(node->name);
}

static double quantile_of(const struct node *call, const struct aggregate_name *name) {
    const bool takes_quantile = name->type == &quantile_type && name->quantile == 0;
    if (call->count != 1U + takes_quantile)
        refuse(call->place,
               takes_quantile ? "%s takes a value and a fraction, as in percentile(x, 0.99)"
                              : "%s takes one argument",
               name->name);
    if (!takes_quantile)
        return name->quantile;
    const struct value given =
        call->operands[1]->kind == NODE_LITERAL ? number_of(call->operands[1]->value) : NULL_VALUE;
    if (value_is_null(given) || number_real(given) < 0 || number_real(given) > 1)
        refuse(call->operands[1]->place, "this must be a number from 0 to 1, such as 0.99");
    return number_real(given);
}

static struct aggregate aggregate_of(const struct grouping *grouping, const struct node *call) {
    const struct aggregate_name *name = aggregate_find(call->name);
    const struct aggregate plain = {name->type, .quantile = quantile_of(call, name)};
    const struct node *argument = call->operands[0];
    if (argument->kind == NODE_LITERAL && value_is_null(argument->value))
        refuse(argument->place, "an aggregate skips null, so it has no use for this");
    warn_of_counted_condition(&grouping->plan->compiler, call);
    if (!call->distinct)
        return plain;
    if (argument->kind == NODE_STAR || argument->kind == NODE_LITERAL)
        refuse(argument->place, "\"distinct\" needs a property");
    return aggregate_distinct(arena_of(grouping), plain);
}

/* It is parsed once, however many aggregates take it. Any hint names the first of them. */
static reg compile_shared_number(struct grouping *grouping, const struct node *argument,
                                 struct place user) {
    uint32_t *number = entry(grouping->numbers, node_fingerprint(argument));
    if (!*number)
        *number = (uint32_t)compile_number(&grouping->plan->compiler, argument, user);
    return (reg)*number;
}

static reg compile_input(struct grouping *grouping, struct aggregate aggregate,
                         const struct node *argument, struct place user) {
    struct compiler *compiler = &grouping->plan->compiler;
    if ((aggregate.inner ? aggregate.inner : &aggregate)->type->numeric)
        return compile_shared_number(grouping, argument, user);
    if (argument->kind != NODE_STAR)
        return compile_value(compiler, argument);
    return aggregate.type == &count_type ? program_constant(compiler->program, value_of_bool(true))
                                         : scope_object(compiler);
}

/* Results whose states would always be equal share one. */
static uint32_t add_result(struct grouping *grouping, struct aggregate aggregate,
                           const struct node *argument, struct place user) {
    const struct aggregate_type *kept_as =
        aggregate.type == &average_type ? &sum_type : aggregate.type;
    const uint64_t makings[] = {(uintptr_t)kept_as, (uintptr_t)aggregate.inner,
                                argument->fingerprint};
    uint32_t *earlier =
        entry(grouping->states, (struct text){(const char *)makings, sizeof makings});
    if (*earlier) {
        summary_share(&grouping->spec.summary, arena_of(grouping), aggregate,
                      *earlier - GIVEN_KEYS - grouping->keys.count);
        return last_result(grouping);
    }
    const reg input = compile_input(grouping, aggregate, argument, user);
    return *earlier = grouping_add(grouping, aggregate, REGISTERS(grouping->plan, input));
}

static const struct node *given_node(struct grouping *grouping, const struct node *replaced,
                                     uint32_t index) {
    struct node *given = node_new(NODE_GIVEN, replaced->place);
    given->value = value_of_int(index);
    *ARENA_PUSH(arena_of(grouping), grouping->lifted, grouping->lifted_count) = given;
    return node_finish(given);
}

static void warn_of_lone_lag(const struct grouping *grouping, const struct node *node) {
    if (node_any(node, is_lag_call))
        hint_raise(hint_new(grouping->plan->chain->hints,
                            "lag() outside an aggregate gives only its first value in each group; "
                            "for a row for each event, use: mantis-stage key-by KEY map LIST"));
}

/* A key if it is one, else an aggregate: its own, or first(). */
static const struct node *lift_whole(struct grouping *grouping, const struct node *node) {
    uint32_t *given = given_for(grouping, node);
    if (!*given && is_aggregate_call(node)) {
        const struct aggregate aggregate = aggregate_of(grouping, node);
        *given = add_result(grouping, aggregate, node->operands[0], node->place);
    } else if (!*given) {
        warn_of_lone_lag(grouping, node);
        *given = add_result(grouping, (struct aggregate){.type = &first_type}, node, node->place);
    }
    return given_node(grouping, node, *given);
}

static bool is_bound(const struct node *node) {
    return (node_is_call(node, "window_start") || node_is_call(node, "window_end")) &&
           node->count == 0;
}

bool needs_window(const struct node *node) {
    return is_aggregate_call(node) || is_bound(node);
}

static bool needs_event(const struct node *node) {
    return node->kind == NODE_PROPERTY || node->kind == NODE_PREFIX;
}

static const struct node *lift(struct grouping *grouping, const struct node *node,
                               enum lifting lifting) {
    if (is_bound(node) && window_is_timed(grouping->spec.shape))
        return given_node(grouping, node,
                          node_is_call(node, "window_start") ? GIVEN_START : GIVEN_END);
    if (is_aggregate_call(node))
        return lift_whole(grouping, node);
    if (!node_any(node, needs_window))
        return lifting == LIFT_ITEM && node_any(node, needs_event) ? lift_whole(grouping, node)
                                                                   : node;
    struct node *copy = node_without_operands(node);
    for (size_t i = 0; i < node->count; i++)
        node_add(copy, lift(grouping, node->operands[i], lifting));
    return node_finish(copy);
}

const struct node *grouping_lift(struct grouping *grouping, const struct node *node,
                                 enum lifting lifting) {
    if (lifting == LIFT_ITEM && node->kind == NODE_STAR)
        refuse(node->place, "* cannot go with aggregates or \"having\"; name the columns");
    if (lifting == LIFT_ITEM && node->kind == NODE_LITERAL && value_is_null(node->value))
        refuse(node->place, "null cannot be a column beside an aggregate");
    if (lifting == LIFT_ITEM && node->kind == NODE_LITERAL)
        return lift_whole(grouping, node);
    return lift(grouping, node, lifting);
}

static const char *describe(const struct grouping *grouping) {
    static const char *const kinds[] = {"the whole input", "time", "count", "session"};
    const struct window_shape shape = grouping->spec.shape;
    const char *unit = shape.kind == WINDOW_COUNT ? "" : "ms";
    const char *lengths =
        shape.kind == WINDOW_WHOLE_INPUT
            ? ""
            : arena_printf(arena_of(grouping), " %" PRId64 "%s, step %" PRId64 "%s", shape.length,
                           unit, shape.step, unit)
                  .data;
    return arena_printf(arena_of(grouping), "window of %s%s; keys %u, aggregates %zu",
                        kinds[shape.kind], lengths, grouping->keys.count,
                        grouping->spec.summary.result_count)
        .data;
}

static void foresee_surprises(const struct grouping *grouping) {
    struct chain *chain = grouping->plan->chain;
    const struct window_spec *spec = &grouping->spec;
    const bool timed = window_is_timed(spec->shape);
    if (timed)
        plan_mind_clock(grouping->plan, "this window", &spec->timing);
    if (spec->shape.kind == WINDOW_WHOLE_INPUT)
        chain->if_live =
            hint_new(chain->hints, "nothing will be written until the input ends; to get rows as "
                                   "it goes, add a window, such as \"window 10s\"");
    else if (timed && spec->timing.time && spec->timing.late == NEVER)
        chain->if_live =
            hint_new(chain->hints, "nothing will be written until the input ends; to get rows as "
                                   "it goes, change --late all to a duration");
}

static void foresee_no_time(struct chain *chain, const struct step *step) {
    chain->may_lack_time = step;
    chain->if_live_without_time = hint_new(
        chain->hints, "nothing will be written until the input ends, since what top gets has no "
                      "window_end; to get rows as it goes, put a window before it, such as "
                      "\"window 1m\"");
}

static void check_overlap(const struct grouping *grouping) {
    struct build *build = grouping->plan->compiler.build;
    const struct window_shape shape = grouping->spec.shape;
    if (shape.step > 0 && shape.length / shape.step > build->settings->max_windows)
        build_refuse(build,
                     "each event would be in more than %" PRId64
                     " windows, the limit set by --max-windows; slide by a longer step",
                     build->settings->max_windows);
}

void grouping_close(struct grouping *grouping) {
    struct plan *plan = grouping->plan;
    struct window_spec *spec = &grouping->spec;
    check_overlap(grouping);
    foresee_surprises(grouping);
    spec->key_count = grouping->keys.count;
    spec->timing.fill |= !spec->timing.time && spec->key_count == 0;
    struct window *window = grouping->window = window_new(plan->chain, spec);
    window->step.description = describe(grouping);
    window->step.leader = grouping->leader;
    if (spec->timing.time_is_optional)
        foresee_no_time(plan->chain, &window->step);

    const uint32_t given_count = last_result(grouping) + 1;
    grouping->given = plan_feeding_step(
        plan, (struct step_call){&window->step, &spec->timing, grouping->keys, grouping->inputs},
        given_count);
    for (size_t i = 0; i < grouping->lifted_count; i++)
        grouping->lifted[i]->value.integer = grouping->given[grouping->lifted[i]->value.integer];
    plan_start_made_rows(plan, grouping->given + GIVEN_KEYS);
    plan->window = window_is_timed(spec->shape) ? window : NULL;
    plan->window_end = grouping->given[GIVEN_END];
}

void grouping_unlist(const struct grouping *grouping, uint32_t result) {
    struct plan *plan = grouping->plan;
    struct registers values = REGISTERS(plan, plan_each(plan, grouping->given[result]));
    for (uint32_t i = 0; i < GIVEN_KEYS + plan->keys.count; i++)
        registers_add(arena_of(grouping), &values, grouping->given[i]);
    const reg *given = plan_feeding_step(
        plan, (struct step_call){handover_new(plan->chain), .values = values}, values.count - 1);
    plan_rebind_keys(plan, given + GIVEN_KEYS);
}

void grouping_write_bounds(const struct grouping *grouping) {
    struct plan *plan = grouping->plan;
    if (window_is_timed(grouping->spec.shape)) {
        scope_add_column(&plan->compiler, TEXT("window_start"), grouping->given[GIVEN_START]);
        scope_add_column(&plan->compiler, TEXT("window_end"), grouping->given[GIVEN_END]);
    }
}

void grouping_write_partial(const struct grouping *grouping) {
    struct path_step name = {.name = TEXT("window_partial")};
    shape_add(grouping->plan->compiler.scope->shape, (struct path){&name, 1},
              grouping->given[GIVEN_PARTIAL], NULL_LEFT_OUT);
}

struct items grouping_lift_items(struct grouping *grouping, struct items items,
                                 enum lifting lifting) {
    struct items lifted = {0};
    for (size_t i = 0; i < items.count; i++) {
        struct item item = items.list[i];
        item.node = grouping_lift(grouping, item.node, lifting);
        if (item.node != items.list[i].node)
            item.alias = item_name(items.list[i]);
        *ARENA_PUSH(arena_of(grouping), lifted.list, lifted.count) = item;
    }
    return lifted;
}

void grouping_write_items(const struct grouping *grouping, struct items lifted) {
    struct compiler *compiler = &grouping->plan->compiler;
    for (size_t i = 0; i < lifted.count; i++)
        scope_add_column(compiler, item_name(lifted.list[i]),
                         compile_value(compiler, lifted.list[i].node));
    grouping_write_partial(grouping);
}
