#include "libcommon/cli/counters.h"

#include <errno.h>
#include <inttypes.h>

#include "libcommon/cli/report.h"
#include "libcommon/json/string.h"

static void write_upstreams(struct buffer *line, const struct counters *counters) {
    buffer_printf(
        line,
        "\"complete\":%s,\"lost_connections\":%" PRId64 ",\"silent_connections\":%" PRId64 ",",
        counters->incomplete_upstreams ? "false" : "true", atomic_load(&counters->lost_connections),
        atomic_load(&counters->silent_connections));
}

void counters_report(const struct counters *counters) {
    struct buffer line = {0};
    buffer_append_byte(&line, '{');
#define WRITE(name)                                                                                \
    buffer_printf(&line, "\"" #name "\":%" PRId64 ",",                                             \
                  counters->name + (&counters->name == &counters->dropped ? counters->shed : 0));
    EACH_COUNTER(WRITE)
#undef WRITE
    if (counters->upstreams > 0)
        write_upstreams(&line, counters);
    buffer_append_text(&line, TEXT("\"program\":"));
    string_write(&line, text_of(program_invocation_short_name));
    buffer_append_text(&line, TEXT("}\n"));
    report_verbatim(buffer_text(&line));
    buffer_free(&line);
}
