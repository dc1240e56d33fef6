#include "libcommon/json/string.h"
#include "mql/code/functions.h"
#include "mql/code/sampling.h"
#include "mql/plan/clauses.h"
#include "mql/steps/steps.h"

bool streams_include(struct streams streams, struct text name) {
    for (size_t i = 0; i < streams.count; i++)
        if (text_equals(streams.names[i], name))
            return true;
    return false;
}

bool streams_mean_all(struct streams streams) {
    return streams.count == 0 || streams_include(streams, TEXT("stream")) ||
           streams_include(streams, TEXT("observable"));
}

/* An event with no tag is in every stream: with a single input, every name means that input. */
static struct value in_streams(struct machine *machine, const struct instruction *at) {
    const struct streams *streams = at->detail;
    return value_of_bool(!value_is_string(ARG(0)) ||
                         streams_include(*streams, string_content(ARG(0), &machine->spare[0])));
}

static struct instruction stream_test(struct plan *plan, const struct query *query,
                                      struct streams streams) {
    static const struct function function = {.name = "in_streams", .run = in_streams};
    struct compiler quiet = plan->compiler;
    quiet.quiet = true;
    const struct registers tag = REGISTERS(
        plan, streams_mean_all(streams)
                  ? program_constant(quiet.program, NULL_VALUE)
                  : scope_property(&quiet, node_key(query->select.list->node->place, STREAM_TAG)));
    struct streams *kept = arena_alloc(&plan->chain->arena, sizeof *kept);
    *kept = streams;
    return (struct instruction){
        .function = &function, .detail = kept, .args = tag.list, .count = 1};
}

static void add_streams(struct plan *plan, struct streams *all, struct streams more) {
    for (size_t i = 0; i < more.count; i++)
        *ARENA_PUSH(&plan->chain->arena, all->names, all->count) = more.names[i];
}

bool query_names_streams(const struct query *query) {
    bool names = !streams_mean_all(query->from);
    for (size_t i = 0; i < query->join_count; i++)
        names |= !streams_mean_all(query->joins[i].streams);
    return names;
}

void plan_any_stream(struct plan *plan, const struct query *query) {
    struct streams all = {0};
    add_streams(plan, &all, query->from);
    for (size_t i = 0; i < query->join_count; i++)
        add_streams(plan, &all, query->joins[i].streams);
    if (!streams_mean_all(all))
        plan_require(plan, stream_test(plan, query, all));
}

/* `joined` says whether a row is the result of the joins so far, or an event on its way to a later
 * one. Returns the same for the stage after. */
static reg plan_join(struct plan *plan, const struct query *query, size_t index,
                     const struct timing *timing, reg joined) {
    const struct join_clause *join = &query->joins[index];
    struct compiler *compiler = &plan->compiler;
    struct registers keys = plan_registers(plan, plan->keys.list, plan->keys.count);
    registers_add(&plan->chain->arena, &keys, compile_value(compiler, join->on));
    const reg left =
        index > 0 ? joined : program_call(compiler->program, stream_test(plan, query, query->from));
    const reg right = program_call(compiler->program, stream_test(plan, query, join->streams));
    const struct registers values = REGISTERS(plan, scope_object(compiler), joined, left, right);
    struct step *step =
        join_new(plan->chain, keys.count, timing, join->within_ms, index + 1 < query->join_count);
    const reg *given =
        plan_feeding_step(plan, (struct step_call){step, timing, keys, values}, keys.count);
    plan_rebind_keys(plan, given);
    return given[plan->keys.count];
}

void plan_from_and_joins(struct plan *plan, const struct query *query,
                         const struct timing *timing) {
    plan_any_stream(plan, query);
    reg joined = program_constant(plan->compiler.program, value_of_bool(false));
    struct timing behind = *timing;
    for (size_t i = 0; i < query->join_count; i++) {
        joined = plan_join(plan, query, i, &behind, joined);
        behind.late = time_after(behind.late, query->joins[i].within_ms);
    }
}

bool sample_may_drop(const struct sample_clause *sample) {
    return sample->strategy != SAMPLE_ALL && sample->threshold < sample->factor;
}

struct instruction compile_sample_test(struct compiler *compiler,
                                       const struct sample_clause *sample) {
    const bool sticky = sample->strategy == SAMPLE_STICKY;
    struct registers keys = {0};
    for (size_t i = 0; sticky && i < sample->keys.count; i++)
        registers_add(compiler->build->arena, &keys, compile_value(compiler, sample->keys.list[i]));
    return (struct instruction){.function =
                                    sticky ? &sample_sticky_function : &sample_random_function,
                                .detail = (void *)sample,
                                .args = keys.list,
                                .count = keys.count};
}

void plan_sample(struct plan *plan, const struct sample_clause *sample,
                 const struct timing *timing) {
    if (!sample_may_drop(sample))
        return;
    if (sample->strategy != SAMPLE_RPS) {
        plan_require(plan, compile_sample_test(&plan->compiler, sample));
        return;
    }
    struct step *step = throttle_new(plan->chain, plan->keys.count, timing, sample->threshold);
    const reg kept = plan_passing_step(plan, (struct step_call){step, timing, .keys = plan->keys});
    plan_require(plan, (struct instruction){.function = &is_true_function, ARGS(kept)});
}
