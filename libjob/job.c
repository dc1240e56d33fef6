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

int job_find_programs(const struct job_file *file, struct strings values, struct error *err) {
    struct bound_command *commands;
    if (parameters_bind(file, values, &commands, err) < 0)
        return -1;
    for (size_t i = 0; i < file->command_count; i++)
        if (!program_exists(commands[i].words.items[0], file->arena))
            return job_file_refuse(file, commands[i].written->words->at, err,
                                   "there is no program \"%.200s\" to run",
                                   commands[i].words.items[0]);
    return 0;
}

const char *job_name(const struct job_file *file) {
    const char *base = basename(file->path), *dot = strrchr(base, '.');
    if (file->name)
        return file->name;
    return dot && dot > base ? arena_copy(file->arena, text_between(base, dot)).data : base;
}
