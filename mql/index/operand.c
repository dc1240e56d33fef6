#include "mql/index/operand.h"

#include <stdlib.h>

#include "libcommon/json/canonical.h"
#include "libcommon/json/number.h"
#include "mql/code/text_form.h"

struct listed {
    struct predicate *predicate;
    struct listed *next;
};

void operand_clear(struct operand *operand) {
    table_free(&operand->members);
    free(operand->in_ranges.list);
    free(operand->in_patterns.list);
    buffer_free(&operand->spare);
    *operand = (struct operand){operand->origin, operand->value, operand->users,
                                .members = table_new(sizeof(struct listed))};
}

static void enter_member(struct operand *operand, struct arena *arena, struct predicate *predicate,
                         struct value member) {
    const struct text key = canonical_key(&member, 1, &operand->spare);
    struct listed *first = table_find(&operand->members, key);
    if (!first) {
        first = table_insert(&operand->members, key);
    } else if (first->predicate != predicate) {
        struct listed *second = arena_alloc(arena, sizeof *second);
        *second = *first;
        first->next = second;
    }
    first->predicate = predicate;
}

void operand_enter(struct operand *operand, struct arena *arena, struct predicate *predicate) {
    const struct form *form = &predicate->form;
    if (form->kind != FORM_MEMBERS)
        predicates_add(form->kind == FORM_RANGE ? &operand->in_ranges : &operand->in_patterns,
                       predicate);
    for (size_t i = 0; i < form->members.count; i++)
        enter_member(operand, arena, predicate, form->members.list[i]->value);
}

void operand_finish(struct operand *operand, struct arena *arena) {
    operand->ranges = ranges_new(arena, operand->in_ranges);
    operand->patterns = patterns_new(arena, operand->in_patterns);
}

bool operand_find(struct operand *operand, const struct value *scanned, uint64_t event,
                  struct predicates *held) {
    const struct value value = formula_run(&operand->value, scanned);
    if (operand->members.count > 0 && !value_is_container(value))
        for (const struct listed *listed =
                 table_find(&operand->members, canonical_key(&value, 1, &operand->spare));
             listed; listed = listed->next)
            predicates_add(held, listed->predicate);
    if (operand->ranges.cut_count > 0 && value_is_number(value))
        ranges_find(&operand->ranges, number_of(value), held);
    return !operand->patterns || value_is_null(value) ||
           patterns_find(operand->patterns, text_form(value, &operand->spare), scanned, event,
                         held);
}
