/* mantis-sink: reads events from standard input, and delivers them. */
#include "mantis-sink/sinks.h"

static const struct connector *const sinks[] = {&stdout_sink, &file_sink, &null_sink, NULL};

int main(int argc, char **argv) {
    static const struct connector_program program = {
        "mantis-sink", "sink",
        "usage: mantis-sink [SINK [ARGUMENT]] [OPTIONS]\n\n"
        "Delivers the newline JSON on standard input. See mantis-sink(1).\n\n"
        "    mantis-sink file errors.ndjson\n"
        "    mantis-sink null --stats\n\n"
        "Sinks:\n",
        sinks};
    return connector_main(&program, argc, argv);
}
