#include "mql/index/predicate.h"

#include <math.h>

#include "libcommon/json/number.h"
#include "mql/code/pattern.h"
#include "mql/code/text_form.h"

static struct arena *arena_of(const struct node *node) {
    return node->place.source->build->arena;
}

static bool is(const struct node *comparison, const char *sign) {
    return text_equals(comparison->name, text_of(sign));
}

static bool is_constant(const struct node *node) {
    return node->kind == NODE_LITERAL;
}

/* An operand is computed for every event, so it must be cheap and must not fail. */
static bool is_unfit(const struct node *node) {
    return node->kind == NODE_REGEX || node_is_call(node, "concat") || node_is_call(node, "tick") ||
           path_before_wildcard(node->path).count < node->path.count;
}

static struct form members_form(const struct node *operand, const struct node *const *members,
                                size_t count) {
    struct form form = {FORM_MEMBERS, .operand = operand};
    for (size_t i = 0; i < count; i++) {
        if (!is_constant(members[i]))
            return (struct form){.kind = FORM_OTHER};
        *ARENA_PUSH(arena_of(operand), form.members.list, form.members.count) = members[i];
    }
    return form;
}

static bool is_number(const struct node *node) {
    return is_constant(node) && value_is_number(node->value) && isfinite(number_real(node->value));
}

/* `flipped`: the constant is on the left. */
static struct form range_form(const struct node *comparison, bool flipped) {
    const struct node *bound = comparison->operands[!flipped],
                      *last = comparison->operands[comparison->count - 1];
    struct form form = {FORM_RANGE, comparison->operands[flipped], .range = {-INFINITY, INFINITY}};
    if (!is_number(bound) || (is(comparison, "between") && (flipped || !is_number(last))))
        return (struct form){.kind = FORM_OTHER};
    const long double value = number_exact(bound->value);
    const bool open = comparison->name.length == 1;
    if (is(comparison, "between"))
        form.range = (struct range){value, number_exact(last->value)};
    else if ((comparison->name.data[0] == '>') != flipped)
        form.range.low = open ? nextafterl(value, INFINITY) : value;
    else
        form.range.high = open ? nextafterl(value, -INFINITY) : value;
    return form;
}

static struct form text_form_of(const struct node *comparison) {
    const struct node *right = comparison->operands[1];
    struct form form = {FORM_TEXT, .operand = comparison->operands[0]};
    if (right->kind == NODE_REGEX) {
        form.literal = pattern_required_literal(right);
    } else if (is_constant(right) && value_is_string(right->value)) {
        struct buffer spare = {0};
        form.literal = arena_copy(arena_of(right), text_form(right->value, &spare));
        buffer_free(&spare);
    } else {
        form.kind = FORM_OTHER;
    }
    return form;
}

static struct form comparison_form(const struct node *node) {
    const bool flipped = is_constant(node->operands[0]);
    if (is(node, "=="))
        return members_form(node->operands[flipped], &node->operands[!flipped], 1);
    if (is(node, "in"))
        return members_form(node->operands[0], node->operands + 1, node->count - 1);
    if (is(node, "==~") || is(node, "==+"))
        return text_form_of(node);
    return is(node, "!=") ? (struct form){.kind = FORM_OTHER} : range_form(node, flipped);
}

static struct form form_of(const struct node *node);

/* x == 1 or x == 2 is x in (1, 2). */
static struct form alternatives_form(const struct node *node) {
    struct form all = {.kind = FORM_MEMBERS};
    for (size_t i = 0; i < node->count; i++) {
        const struct form one = form_of(node->operands[i]);
        if (one.kind != FORM_MEMBERS ||
            (all.operand && one.operand->fingerprint != all.operand->fingerprint))
            return (struct form){.kind = FORM_OTHER};
        all.operand = one.operand;
        for (size_t j = 0; j < one.members.count; j++)
            *ARENA_PUSH(arena_of(node), all.members.list, all.members.count) = one.members.list[j];
    }
    return all;
}

static struct form form_of(const struct node *node) {
    struct form form = {.kind = FORM_OTHER};
    if (node->kind == NODE_COMPARISON)
        form = comparison_form(node);
    else if (node->kind == NODE_OR)
        form = alternatives_form(node);
    return form.operand && !node_any(form.operand, is_unfit) ? form
                                                             : (struct form){.kind = FORM_OTHER};
}

static bool join_ranges(struct conjunct *earlier, struct conjunct later) {
    if (earlier->form.kind != FORM_RANGE || later.form.kind != FORM_RANGE ||
        earlier->form.operand->fingerprint != later.form.operand->fingerprint)
        return false;
    earlier->node = node_of_two(NODE_AND, "", earlier->node, later.node);
    earlier->form.range.low = fmaxl(earlier->form.range.low, later.form.range.low);
    earlier->form.range.high = fminl(earlier->form.range.high, later.form.range.high);
    return true;
}

static void cut(const struct node *node, struct conjunct **list, size_t *count) {
    enum { NEAR = 4 }; /* How far back to look for the other end of a range. */
    if (node->kind == NODE_AND) {
        for (size_t i = 0; i < node->count; i++)
            cut(node->operands[i], list, count);
        return;
    }
    const struct conjunct conjunct = {node, form_of(node)};
    for (size_t back = 1; back <= NEAR && back <= *count; back++)
        if ((*list)[*count - back].node->kind != NODE_AND &&
            join_ranges(&(*list)[*count - back], conjunct))
            return;
    if (node->kind != NODE_LITERAL || node->value.kind != VALUE_TRUE)
        *ARENA_PUSH(arena_of(node), *list, *count) = conjunct;
}

struct conjunct *conjuncts_of(const struct node *condition, size_t *count) {
    struct conjunct *list = NULL;
    *count = 0;
    if (condition)
        cut(condition, &list, count);
    return list;
}
