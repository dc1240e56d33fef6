#include "mql/code/memo.h"

enum { REPEATS_THAT_PAY = 4, REST = 128 * MEMO_TEXTS };

struct memo memo_new(void) {
    return (struct memo){.texts = table_new(sizeof(struct verdicts))};
}

void memo_free(struct memo *memo) {
    table_free(&memo->texts);
}

static struct verdicts *make_place(struct memo *memo, struct text text) {
    if (memo->texts.count == MEMO_TEXTS) {
        memo->rest = memo->asked / MEMO_TEXTS < REPEATS_THAT_PAY ? REST : 0;
        memo->asked = 0;
        table_free(&memo->texts);
    }
    return table_insert(&memo->texts, text);
}

struct verdicts *memo_about(struct memo *memo, struct text text) {
    if (memo->rest > 0 || text.length > LONGEST_MEMO_TEXT) {
        memo->rest -= memo->rest > 0;
        return NULL;
    }
    memo->asked++;
    struct verdicts *verdicts = table_find(&memo->texts, text);
    return verdicts ? verdicts : make_place(memo, text);
}
