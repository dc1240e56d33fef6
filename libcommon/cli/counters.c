#include "libcommon/cli/counters.h"

#include <errno.h>
#include <inttypes.h>

#include "libcommon/cli/report.h"
#include "libcommon/json/string.h"

void counters_report(const struct counters *counters) {
    struct buffer line = {0};
    buffer_append_byte(&line, '{');
#define WRITE(name)                                                                                \
    buffer_printf(&line, "\"" #name "\":%" PRId64 ",", atomic_load(&counters->name));
    EACH_COUNTER(WRITE)
#undef WRITE
    buffer_append_text(&line, TEXT("\"program\":"));
    string_write(&line, text_of(program_invocation_short_name));
    buffer_append_text(&line, TEXT("}\n"));
    report_verbatim(buffer_text(&line));
    buffer_free(&line);
}
