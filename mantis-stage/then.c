#include "libcommon/base/alloc.h"
#include "mantis-stage/operator.h"

static void add(struct assembly *assembly, const struct use *use UNUSED) {
    plan_start_afresh(assembly->plan);
}

const struct operator_type then_operator = {
    "then", NULL, "go on as if after a pipe, with no keys, but in this process", .add = add};
