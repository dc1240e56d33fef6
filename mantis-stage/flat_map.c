#include "mantis-stage/operator.h"

static void add(struct assembly *assembly, const struct use *use) {
    const struct item item = use_named_item(assembly, use, "tags as tag");
    plan_flat_map(assembly->plan, item.node, item.alias);
}

const struct operator_type flat_map_operator = {
    "flat-map", "'EXPR as NAME'", "copy the event for each element of an array", .add = add};
