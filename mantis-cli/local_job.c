#include <stdlib.h>
#include <unistd.h>

#include "libcommon/cli/report.h"
#include "mantis-cli/commands.h"

int local_job_prepare(struct local_job *job, struct strings operands, struct arena *arena) {
    const char *path = operands.items[0];
    struct error err;
    *job = (struct local_job){0};
    if (job_file_load(&job->file, path, arena, &err) < 0) {
        report("%s", err.message);
        return access(path, R_OK) < 0 ? STATUS_FAILED : STATUS_USAGE;
    }
    for (size_t i = 0; i < job->file.parameter_count; i++) {
        const char *name = job->file.parameters[i].name, *value = getenv(name);
        if (value)
            strings_add(arena, &job->values, arena_printf(arena, "%s=%s", name, value).data);
    }
    for (size_t i = 1; i < operands.count; i++)
        strings_add(arena, &job->values, operands.items[i]);
    if (job_prepare(&job->file, job->values, &job->plan, &err) == 0)
        return STATUS_DONE;
    report("%s", err.message);
    return STATUS_USAGE;
}
