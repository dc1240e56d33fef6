/* mantis-source: brings events in, and writes them to standard output. */
#include "mantis-source/sources.h"

static const struct connector *const sources[] = {&file_source, &synthetic_source, NULL};

int main(int argc, char **argv) {
    static const struct connector_program program = {
        "mantis-source", "source",
        "usage: mantis-source [SOURCE [ARGUMENT...]] [OPTIONS]\n\n"
        "Writes events to standard output as newline JSON. See mantis-source(1).\n\n"
        "    mantis-source file access.ndjson\n"
        "    mantis-source synthetic --rate 1000\n\n"
        "Sources:\n",
        sources};
    return connector_main(&program, argc, argv);
}
