/* mantis-stage: a chain of operators between standard input and standard output. */
#include "mantis-stage/segments.h"

int main(int argc, char **argv) {
    struct arena arena = {0};
    struct command_line line = {(const char *const *)argv + (argc > 0), .arena = &arena};
    struct command command;
    struct error err;
    const int status = command_read(&command, &line, &err) < 0 ? program_misused(&err)
                                                               : segments_run(&command, &arena);
    arena_free(&arena);
    return status;
}
