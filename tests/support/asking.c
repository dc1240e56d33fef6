#include "tests/support/asking.h"

#include "libcommon/base/alloc.h"

static int keep_row(void *context, const char *json, size_t length) {
    buffer_printf(&((struct answer *)context)->rows, "%.*s\n", (int)length, json);
    return 0;
}

static int keep_loss(void *context, enum mql_loss kind UNUSED, const char *record UNUSED,
                     size_t length UNUSED, const char *cause) {
    buffer_printf(&((struct answer *)context)->losses, "%s\n", cause);
    return 0;
}

static void keep_hint(void *context, const char *message) {
    buffer_printf(&((struct answer *)context)->hints, "%s\n", message);
}

static int64_t still_clock(void *context UNUSED) {
    return 1700000000123;
}

struct answer ask(const char *query, const char *const *options, const char *lines) {
    struct answer answer = {0};
    buffer_printf(&answer.rows, "%s", "");
    buffer_printf(&answer.hints, "%s", "");
    buffer_printf(&answer.losses, "%s", "");
    const struct mql_handlers handlers = {&answer, keep_row, keep_loss, keep_hint, still_clock};
    struct mql *compiled = mql_compile(query, options, &handlers, &answer.error);
    answer.refused = !compiled;
    if (compiled) {
        mql_push(compiled, lines, strlen(lines));
        mql_finish(compiled, 0);
        mql_free(compiled);
    }
    return answer;
}

void answer_free(struct answer *answer) {
    buffer_free(&answer->rows);
    buffer_free(&answer->hints);
    buffer_free(&answer->losses);
}
