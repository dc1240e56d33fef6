#include "mantis-stage/operator.h"
#include "mql/query.h"

static void add(struct assembly *assembly, const struct use *use) {
    query_plan(assembly->plan, use_source(assembly, use), &use->timing,
               *(const struct halves *)use->config);
}

const struct operator_type mql_operator = {
    "mql",
    "QUERY",
    "run a whole query",
    half_specs,
    sizeof(struct halves),
    .uses_timing = true,
    .add = add,
};
