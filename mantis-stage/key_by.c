#include "mantis-stage/operator.h"

static void add(struct assembly *assembly, const struct use *use) {
    plan_key_by(assembly->plan, parse_items(use_source(assembly, use)));
    assembly->key_by = use;
}

const struct operator_type key_by_operator = {"key-by", "LIST",
                                              "do what follows for each key on its own",
                                              .follows_window = true, .add = add};
