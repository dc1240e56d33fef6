#include "mantis-sink/sinks.h"
#include "mql/run/driver.h"

static int run_null(const struct errand *errand) {
    struct run run;
    run_start(&run, &errand->program, -1, files_standard_input());
    driver_copy(input_of_files(&run, files_standard_input(), SINK_GRACE_MS),
                writer_new(&run, -1, "nowhere", WRITER_OUTPUT), errand->limits);
    return run_finish(&run);
}

const struct connector null_sink = {
    "null", .summary = "check and count the events, and discard them", .run = run_null};
