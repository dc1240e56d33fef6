#include <unistd.h>

#include "libcommon/io/relay.h"
#include "mantis-sink/sinks.h"
#include "mql/run/driver.h"

static int run_stdout(const struct errand *errand) {
    struct run run;
    run_start(&run, &errand->program, STDOUT_FILENO, files_standard_input());
    struct input input = input_of_files(&run, files_standard_input(), SINK_GRACE_MS);
    struct writer writer = writer_for_stdout(&run);
    if (errand_needs_lines(errand)) {
        driver_copy(input, writer, errand->limits);
    } else {
        relay(&input, &writer, false);
        writer_close(&writer);
    }
    return run_finish(&run);
}

const struct connector stdout_sink = {
    "stdout", .summary = "write to standard output; this is the default", .run = run_stdout};
