#include "mantis-stage/operator.h"

const struct operator_type *const operators[] = {
    &mql_operator,         &filter_operator, &map_operator,  &flat_map_operator, &key_by_operator,
    &window_operator,      &reduce_operator, &fold_operator, &exec_operator,     &call_operator,
    &materialize_operator, &then_operator,   NULL,
};

const struct operator_type *operator_find(const char *name) {
    const struct operator_type *const *type = operators;
    while (*type && strcmp((*type)->name, name) != 0)
        type++;
    return *type;
}

const struct source *use_source(const struct assembly *assembly, const struct use *use) {
    return plan_source(assembly->plan, use->type->name, use->argument);
}

struct item use_named_item(const struct assembly *assembly, const struct use *use,
                           const char *example) {
    const struct items items = parse_items(use_source(assembly, use));
    if (items.count > 1 || !items.list->alias.data)
        refuse(items.list[items.count > 1].node->place,
               "%s takes one expression and a name for it, as in '%s'", use->type->name, example);
    return items.list[0];
}

struct window_shape assembly_take_window(struct assembly *assembly) {
    const struct window_shape window = assembly->window;
    assembly->window = (struct window_shape){.kind = WINDOW_WHOLE_INPUT};
    return window;
}
