#include "mantis-sink/sinks.h"
#include "mql/run/driver.h"

static void run_null(struct errand *errand) {
    driver_copy(errand->input, writer_new(errand->run, -1, "nowhere", WRITER_OUTPUT),
                errand->settings->event);
}

const struct connector null_sink = {
    .name = "null",
    .summary = "check and count the events, and discard them",
    .run = run_null,
};
