#include "libjob/job.h"

#include "libjob/inquiry.h"

int job_prepare(const struct job_file *file, struct strings values, struct job_plan *plan,
                struct error *err) {
    struct bound_command *commands;
    struct pipeline pipeline;
    if (parameters_bind(file, values, &commands, err) < 0 ||
        inquire(file, commands, &pipeline, err) < 0)
        return -1;
    const char *at;
    struct error cause;
    if (job_plan_make(plan, &pipeline, file->arena, &at, &cause) < 0)
        return job_file_refuse(file, at, err, "%.500s", cause.message);
    return 0;
}

const char *job_name(const struct job_file *file) {
    const char *base = basename(file->path), *dot = strrchr(base, '.');
    if (file->name)
        return file->name;
    return dot && dot > base ? arena_copy(file->arena, text_between(base, dot)).data : base;
}
