#include "mantis-source/kafka/when.h"

#include "libcommon/base/utf8.h"
#include "libcommon/cli/units.h"
#include "libcommon/json/string.h"
#include "libcommon/time/clock.h"
#include "libcommon/time/timestamp.h"

static bool read_time(struct text text, int64_t *ms) {
    struct arena arena = {0};
    struct buffer spare = {0};
    const bool is_time =
        !utf8_find_invalid(text) && timestamp_read(string_new(&arena, text), &spare, ms);
    buffer_free(&spare);
    arena_free(&arena);
    return is_time;
}

bool when_read(const char *text, int64_t now, struct when *when) {
    const struct text word = text_of(text ? text : "");
    int64_t amount;
    if (!text)
        *when = (struct when){WHEN_UNSAID, 0};
    else if (text_equals_ignoring_case(word, "earliest") ||
             text_equals_ignoring_case(word, "beginning"))
        *when = (struct when){WHEN_EARLIEST, 0};
    else if (text_equals_ignoring_case(word, "latest") || text_equals_ignoring_case(word, "end"))
        *when = (struct when){WHEN_LATEST, 0};
    else if (units_read_count(word, &amount))
        *when = (struct when){WHEN_OFFSET, amount};
    else if (units_read_duration(text_from(word, *text == '-'), &amount))
        *when = (struct when){WHEN_TIME, time_max(0, now - amount)};
    else if ((*text == '@' || strchr(text + (*text != '\0'), '-')) &&
             read_time(text_from(word, *text == '@'), &amount))
        *when = (struct when){WHEN_TIME, time_max(0, amount)};
    else
        return false;
    return true;
}
