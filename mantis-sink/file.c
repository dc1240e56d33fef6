#include <unistd.h>

#include "mantis-sink/sinks.h"
#include "mql/run/driver.h"

struct config {
    const char *format;
    bool truncate;
};

static const struct option_spec options[] = {
    {"format", OPT_STRING, offsetof(struct config, format), "ndjson",
     .help = "one JSON object a line, which is the default"},
    {"truncate", OPT_FLAG, offsetof(struct config, truncate), .help = "empty the file first"},
    {0},
};

static int open_output(const char *path, const struct config *config, struct error *err) {
    const int fd = file_open_to_append(path, files_standard_input(), err);
    if (fd < 0 || !config->truncate || file_kind(fd) != FILE_REGULAR || ftruncate(fd, 0) == 0)
        return fd;
    error_set_errno(err, "%s", path);
    close(fd);
    return -1;
}

static int run_file(const struct errand *errand) {
    const struct config *config = errand->config;
    const char *path = errand->operands.items[0];
    struct error err;
    if (config->format && strcmp(config->format, "ndjson") != 0) {
        error_set(&err, "--format takes ndjson, not \"%s\"", config->format);
        return program_misused(&err);
    }
    if (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0)
        return stdout_sink.run(errand);
    struct run run;
    run_start(&run, &errand->program, -1, files_standard_input());
    const struct input input = input_of_files(&run, files_standard_input(), SINK_GRACE_MS);
    const int fd = run.halted ? -1 : open_output(path, config, &err);
    if (fd >= 0)
        driver_copy(input, writer_new(&run, fd, path, WRITER_OUTPUT), errand->limits);
    else if (!run.halted)
        run_fail(&run, &err);
    return run_finish(&run);
}

const struct connector file_sink = {"file",
                                    "PATH",
                                    1,
                                    1,
                                    "append to a file, and make it durable at the end",
                                    options,
                                    sizeof(struct config),
                                    run_file};
