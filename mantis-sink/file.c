#include <unistd.h>

#include "mantis-sink/sinks.h"
#include "mql/run/driver.h"

struct config {
    const char *format;
    bool truncate;
};

static const struct option_spec options[] = {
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

static int check(struct errand *errand, struct error *err) {
    const char *path = errand->operands.items[0];
    errand->writes_stdout = strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0;
    return format_check(((const struct config *)errand->config)->format, err);
}

static void run_file(struct errand *errand) {
    if (errand->writes_stdout) {
        stdout_sink.run(errand);
        return;
    }
    const char *path = errand->operands.items[0];
    struct run *run = errand->run;
    struct error err;
    const int fd = run->halted ? -1 : open_output(path, errand->config, &err);
    if (fd < 0 && !run->halted)
        run_fail(run, &err);
    driver_copy(errand->input, writer_new(run, fd, path, WRITER_OUTPUT), errand->settings->event);
}

const struct connector file_sink = {
    .name = "file",
    .operands = "PATH",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "append to a file, and make it durable at the end",
    .options = options,
    .more_options = {format_option_specs, offsetof(struct config, format)},
    .config_size = sizeof(struct config),
    .check = check,
    .run = run_file,
};
