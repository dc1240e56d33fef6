#include "libcommon/base/alloc.h"
#include "mantis-stage/operator.h"

/* It marks a place for the planner of a job, and leaves the events alone. */
static void add(struct assembly *assembly UNUSED, const struct use *use UNUSED) {}

const struct operator_type materialize_operator = {
    "materialize", NULL, "start a new stage of a job here; by hand, do nothing", .add = add};
