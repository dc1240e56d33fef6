#include "mantis-stage/operator.h"

static void add(struct assembly *assembly, const struct use *use) {
    plan_filter(assembly->plan, parse_condition(use_source(assembly, use)));
}

const struct operator_type filter_operator = {"filter", "EXPR",
                                              "keep the events for which it holds", .add = add};
