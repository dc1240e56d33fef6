#include "mantis-stage/operator.h"

static void add(struct assembly *assembly, const struct use *use) {
    const struct items items = parse_items(use_source(assembly, use));
    plan_reduce(assembly->plan, assembly_take_window(assembly), &use->timing, items);
}

const struct operator_type reduce_operator = {"reduce",
                                              "LIST",
                                              "aggregate each window, or else the whole input",
                                              .uses_timing = true,
                                              .follows_window = true,
                                              .add = add};
