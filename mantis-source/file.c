#include "mantis-source/sources.h"

struct config {
    const char *format;
};

static int check(struct errand *errand, struct error *err) {
    errand->paths = errand->operands.count > 0 ? errand->operands : files_standard_input();
    return format_check(((const struct config *)errand->config)->format, err);
}

static void run_files(struct errand *errand) {
    errand_copy(errand, errand->input, errand->writer, true);
}

const struct connector file_source = {
    .name = "file",
    .operands = "[PATH...]",
    .most_operands = SIZE_MAX,
    .summary = "read these files in turn, or standard input; this is the default",
    .more_options = {format_option_specs, offsetof(struct config, format)},
    .config_size = sizeof(struct config),
    .check = check,
    .run = run_files,
};
