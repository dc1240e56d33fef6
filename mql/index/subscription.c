/* Adding subscriptions to an index, and taking them out. */
#include <stdlib.h>

#include "libcommon/base/alloc.h"
#include "mql/code/sampling.h"
#include "mql/index/parts.h"
#include "mql/plan/clauses.h"
#include "mql/query.h"

static struct operand *use_operand(struct index *index, struct origin *origin,
                                   const struct node *node) {
    struct operand *operand = table_find(&index->operands, node_fingerprint(node));
    if (!operand) {
        const struct formula value = formula_of(origin, node, index->regex_allowance);
        operand = table_insert(&index->operands, node_fingerprint(node));
        *operand = (struct operand){origin_hold(origin), .value = value};
    }
    operand->users++;
    return operand;
}

static struct predicate *use_predicate(struct index *index, struct origin *origin,
                                       struct conjunct conjunct) {
    struct predicate *predicate = table_find(&index->predicates, node_fingerprint(conjunct.node));
    if (!predicate) {
        struct predicate made = {.form = conjunct.form};
        if (made.form.kind == FORM_OTHER || made.form.kind == FORM_TEXT)
            made.test = formula_of(origin, conjunct.node, index->regex_allowance);
        if (made.form.kind != FORM_OTHER)
            made.operand = use_operand(index, origin, made.form.operand);
        made.origin = origin_hold(origin);
        *(predicate = table_insert(&index->predicates, node_fingerprint(conjunct.node))) = made;
    }
    predicate->users++;
    return predicate;
}

static void drop_predicate(struct index *index, struct predicate *predicate) {
    struct operand *operand = predicate->operand;
    if (--predicate->users > 0)
        return;
    origin_release(predicate->origin);
    table_remove(&index->predicates, predicate);
    if (operand && --operand->users == 0) {
        operand_clear(operand);
        origin_release(operand->origin);
        table_remove(&index->operands, operand);
    }
}

static void add_streams(struct subscription *subscription, struct streams more) {
    for (size_t i = 0; i < more.count; i++)
        *ARENA_PUSH(&subscription->origin->arena, subscription->streams.names,
                    subscription->streams.count) = more.names[i];
    subscription->in_every_stream |= streams_mean_all(more);
}

static void compile_sample(const struct index *index, struct subscription *subscription) {
    const struct sample_clause *sample = &subscription->query->sample;
    if (!sample_may_drop(sample))
        return;
    subscription->throttled = sample->strategy == SAMPLE_RPS;
    subscription->started_at = index->host.clock(index->host.context);
    if (!subscription->throttled) {
        struct compiler compiler = formula_start(subscription->origin);
        const reg kept = program_call(compiler.program, compile_sample_test(&compiler, sample));
        subscription->sample = formula_finish(&compiler, kept, index->regex_allowance);
    }
}

static const struct query *parse(struct build *build, struct interest interest) {
    const struct source *source = source_new(build, interest.name, interest.text);
    if (!interest.is_condition)
        return parse_query(source);
    struct query *query = arena_alloc(build->arena, sizeof *query);
    query->where = parse_condition(source);
    ARENA_PUSH(build->arena, query->select.list, query->select.count)->node =
        node_finish(node_new(NODE_STAR, query->where->place));
    return query;
}

static void compile_projection(const struct index *index, struct subscription *subscription,
                               struct interest interest) {
    struct origin *origin = subscription->origin;
    if (interest.key) {
        const struct source *key = source_new(&origin->build, "--key", text_of(interest.key));
        subscription->projection =
            formula_of(origin, parse_expression(key), index->regex_allowance);
        return;
    }
    const struct node *time =
        interest.time ? parse_expression(source_new(&origin->build, "time", text_of(interest.time)))
                      : NULL;
    struct compiler compiler = formula_start(origin);
    scope_select(&compiler, query_needs(subscription->query, time));
    subscription->projection =
        formula_finish(&compiler, scope_object(&compiler), index->regex_allowance);
}

static void compile(struct index *index, struct subscription *subscription,
                    struct interest interest) {
    struct origin *origin = subscription->origin;
    const struct query *query = subscription->query = parse(&origin->build, interest);
    add_streams(subscription, query->from);
    for (size_t i = 0; i < query->join_count; i++)
        add_streams(subscription, query->joins[i].streams);
    if (subscription->in_every_stream)
        add_streams(subscription, (struct streams){&TEXT(DEFAULT_STREAM), 1});
    compile_sample(index, subscription);

    compile_projection(index, subscription, interest);

    size_t count;
    const struct conjunct *conjuncts = conjuncts_of(query->where, &count);
    subscription->predicates = arena_alloc(&origin->arena, count * sizeof(struct predicate *));
    for (size_t i = 0; i < count; i++, subscription->predicate_count++)
        subscription->predicates[i] = use_predicate(index, origin, conjuncts[i]);
}

static bool try_to_compile(struct index *index, struct subscription *subscription,
                           struct interest interest) {
    if (setjmp(subscription->origin->build.refused))
        return false;
    compile(index, subscription, interest);
    return true;
}

/* Little of a query runs here, but whatever its client would refuse is refused. */
static bool is_whole_query_valid(const struct index *index, struct interest interest,
                                 struct error *err) {
    const struct query_options options = {*index->settings, .timing = timing_default()};
    struct chain *chain = query_compile(interest.name, interest.text, &options, index->host, err);
    chain_free(chain);
    return chain != NULL;
}

struct subscription *index_add(struct index *index, struct interest interest, struct error *err) {
    if (!interest.is_condition && !is_whole_query_valid(index, interest, err))
        return NULL;
    struct origin *origin = origin_new(index->settings, &index->host);
    struct subscription *subscription = arena_alloc(&origin->arena, sizeof *subscription);
    *subscription =
        (struct subscription){.origin = origin, .owner = interest.owner, .place = index->all.count};
    matches_add(&index->all, subscription);
    origin->build.err = err;
    index->changed = true;
    if (try_to_compile(index, subscription, interest))
        return subscription;
    index_remove(index, subscription);
    return NULL;
}

void index_remove(struct index *index, struct subscription *subscription) {
    if (!subscription)
        return;
    struct subscription *last = index->all.list[--index->all.count];
    index->all.list[last->place = subscription->place] = last;
    for (size_t i = 0; i < subscription->predicate_count; i++)
        drop_predicate(index, subscription->predicates[i]);
    origin_release(subscription->origin);
    index->changed = true;
}

void *subscription_owner(const struct subscription *subscription) {
    return subscription->owner;
}

const struct query *subscription_query(const struct subscription *subscription) {
    return subscription->query;
}

struct streams subscription_streams(const struct subscription *subscription) {
    return subscription->streams;
}
