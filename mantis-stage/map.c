#include "mantis-stage/operator.h"

static void add(struct assembly *assembly, const struct use *use) {
    plan_map(assembly->plan, parse_items(use_source(assembly, use)));
}

const struct operator_type map_operator = {"map", "LIST", "make each event anew from a select list",
                                           .add = add};
