#include "libcommon/base/alloc.h"
#include "mantis-sink/sinks.h"

static int check(struct errand *errand, struct error *err UNUSED) {
    errand->writes_stdout = true;
    return 0;
}

static void run_stdout(struct errand *errand) {
    errand_copy(errand, errand->input, writer_for_stdout(errand->run), false);
}

const struct connector stdout_sink = {
    .name = "stdout",
    .summary = "write to standard output; this is the default",
    .check = check,
    .run = run_stdout,
};
