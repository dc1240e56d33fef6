#include "libcommon/cli/connector.h"

static void write_help(struct buffer *out, const struct connector_program *program) {
    buffer_printf(out, "%s", program->preamble);
    for (const struct connector *const *connector = program->connectors; *connector; connector++) {
        options_help_heading(out, (*connector)->name, (*connector)->operands,
                             (*connector)->summary);
        options_help(out, (*connector)->options);
    }
    buffer_printf(out, "\nOptions:\n");
    options_help(out, event_limit_specs);
    options_help(out, program_option_specs);
    buffer_printf(out, "\nFor a stage of a job; by hand they do nothing:\n");
    options_help(out, sizing_option_specs);
}

static const struct connector *find(const struct connector_program *program, const char *name) {
    const struct connector *const *connector = program->connectors;
    while (name && *connector && strcmp((*connector)->name, name) != 0)
        connector++;
    return *connector;
}

static int check_operands(const struct connector *connector, struct strings operands,
                          struct error *err) {
    if (operands.count < connector->least_operands)
        return error_set(err, "%s needs an argument: %s %s", connector->name, connector->name,
                         connector->operands);
    if (operands.count > connector->most_operands)
        return error_set(err, "%s has no use for \"%s\"", connector->name,
                         operands.items[connector->most_operands]);
    return 0;
}

static int read_errand(const struct connector_program *program, struct command_line *line,
                       const struct connector **connector, struct errand *errand,
                       struct error *err) {
    struct sizing_options sizing;
    struct option_group groups[] = {{program_option_specs, &errand->program},
                                    {event_limit_specs, &errand->limits},
                                    {sizing_option_specs, &sizing},
                                    {0},
                                    {0}};
    struct option_group *own = groups;
    for (; own->specs; own++)
        options_set_defaults(*own);
    const char *name;
    if (options_read(line, groups, &name, err) < 0)
        return -1;
    if (!(*connector = find(program, name)))
        return error_set(err, "there is no %s \"%s\"; if that is a path, put \"file\" before it",
                         program->noun, name);
    *own =
        (struct option_group){(*connector)->options,
                              errand->config = arena_alloc(line->arena, (*connector)->config_size)};
    options_set_defaults(*own);
    if (options_read_all(line, groups, &errand->operands, err) < 0)
        return -1;
    return errand->program.help || errand->program.version
               ? 0
               : check_operands(*connector, errand->operands, err);
}

static int run_errand(const struct connector_program *program, const struct connector *connector,
                      const struct errand *errand) {
    if (!errand->program.help)
        return errand->program.version ? program_print_version(program->name)
                                       : connector->run(errand);
    struct buffer help = {0};
    write_help(&help, program);
    return program_print(&help);
}

int connector_main(const struct connector_program *program, int argc, char **argv) {
    struct arena arena = {0};
    struct command_line line = {(const char *const *)argv + (argc > 0), .arena = &arena};
    const struct connector *connector = program->connectors[0];
    struct errand errand = {0};
    struct error err;
    const int status = read_errand(program, &line, &connector, &errand, &err) < 0
                           ? program_misused(&err)
                           : run_errand(program, connector, &errand);
    arena_free(&arena);
    return status;
}

bool errand_needs_lines(const struct errand *errand) {
    struct event_limits usual;
    options_set_defaults((struct option_group){event_limit_specs, &usual});
    return errand->program.stats || errand->program.strict || errand->program.rejects ||
           errand->limits.max_bytes != usual.max_bytes ||
           errand->limits.max_depth != usual.max_depth;
}
