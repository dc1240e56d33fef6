#include <unistd.h>

#include "libcommon/io/relay.h"
#include "mantis-source/sources.h"
#include "mql/run/driver.h"

struct config {
    const char *format;
};

static const struct option_spec options[] = {
    {"format", OPT_STRING, offsetof(struct config, format), "ndjson",
     .help = "one JSON object a line, which is the default"},
    {0},
};

static int run_files(const struct errand *errand) {
    const struct config *config = errand->config;
    if (config->format && strcmp(config->format, "ndjson") != 0) {
        struct error err;
        error_set(&err, "--format takes ndjson, not \"%s\"", config->format);
        return program_misused(&err);
    }
    const struct strings paths =
        errand->operands.count > 0 ? errand->operands : files_standard_input();
    struct run run;
    run_start(&run, &errand->program, STDOUT_FILENO, paths);
    struct input input = input_of_files(&run, paths, SOURCE_GRACE_MS);
    struct writer writer = writer_for_stdout(&run);
    if (errand_needs_lines(errand)) {
        driver_copy(input, writer, errand->limits);
    } else {
        relay(&input, &writer, true);
        writer_close(&writer);
    }
    return run_finish(&run);
}

const struct connector file_source = {
    "file",
    "[PATH...]",
    0,
    SIZE_MAX,
    "read these files in turn, or standard input; this is the default",
    options,
    sizeof(struct config),
    run_files};
