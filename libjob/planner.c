#include "libjob/planner.h"

static int check_sizing(const struct program_answer *program, struct error *err) {
    const struct sizing_options *sizing = &program->sizing;
    if (sizing->broadcast && program->role != ROLE_SOURCE && sizing->workers[0] == OPTION_UNSET)
        return error_set(err, "--broadcast goes with --workers N");
    if (program->role != ROLE_STAGE && sizing->workers[1] > 1 && !program->splits)
        return error_set(err,
                         "this %s cannot have more than one worker%s%s; give --workers to a "
                         "mantis-stage instead",
                         program->role == ROLE_SOURCE ? "source" : "sink",
                         program->why_not ? ", since " : "",
                         program->why_not ? program->why_not : "");
    return 0;
}

/* A link between two single workers is kept only if the user has asked for the stage. */
static void join_needless_stages(struct job_plan *plan) {
    size_t kept = 1;
    for (size_t i = 1; i < plan->count; i++) {
        struct job_stage *stage = &plan->stages[i], *before = &plan->stages[kept - 1];
        if (stage->was_asked_for || !stage_is_single(stage) || !stage_is_single(before)) {
            plan->stages[kept++] = *stage;
        } else {
            before->units = before->unit_count > 0 ? before->units : stage->units;
            before->unit_count += stage->unit_count;
        }
    }
    plan->count = kept;
}

int job_plan_make(struct job_plan *plan, const struct pipeline *pipeline, struct arena *arena,
                  const char **at, struct error *err) {
    for (size_t i = 0; i < pipeline->count; i++) {
        *at = pipeline->programs[i]->at;
        if (check_sizing(pipeline->programs[i], err) < 0)
            return -1;
    }
    *plan = (struct job_plan){.replays = pipeline->programs[0]->replays};
    plan_cut(plan, pipeline, arena);
    plan_keep_order(plan, pipeline, arena);
    join_needless_stages(plan);
    plan_write_processes(plan, pipeline, arena);
    return 0;
}

const char *routing_name(enum routing routing) {
    static const char *const names[] = {"none", "spread",  "in-order",
                                        "key",  "collect", "broadcast"};
    return names[routing];
}
