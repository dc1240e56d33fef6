#include "mantis-stage/operator.h"

struct config {
    const char *initial;
};

static const struct option_spec options[] = {
    {"init", OPT_STRING, offsetof(struct config, initial), "EXPR",
     .help = "the value before the first event (default: 0 if EXPR adds to or subtracts from NAME, "
             "else "
             "null)"},
    {0},
};

static void add(struct assembly *assembly, const struct use *use) {
    const struct config *config = use->config;
    const struct item item = use_named_item(assembly, use, "total + bytes as total");
    const struct node *initial =
        config->initial ? parse_expression(plan_source(assembly->plan, "--init", config->initial))
                        : NULL;
    plan_fold(assembly->plan, assembly_take_window(assembly), &use->timing, item, initial);
}

const struct operator_type fold_operator = {"fold",
                                            "'EXPR as NAME'",
                                            "reduce by EXPR, in which NAME is the value so far; "
                                            "with no window, add that value to each event",
                                            options,
                                            sizeof(struct config),
                                            .uses_timing = true,
                                            .follows_window = true,
                                            .add = add};
