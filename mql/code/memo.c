#include "mql/code/memo.h"

enum { REPEATS_THAT_PAY = 3, REST = 128 * MEMO_TEXTS };

struct memo memo_new(void) {
    return (struct memo){.texts = table_new(sizeof(struct verdicts))};
}

void memo_free(struct memo *memo) {
    table_free(&memo->texts);
}

static struct verdicts *make_place(struct memo *memo, struct text text) {
    if (memo->texts.count == MEMO_TEXTS) {
        memo->rest = memo->answered / MEMO_TEXTS < REPEATS_THAT_PAY ? REST : 0;
        memo->answered = 0;
        table_free(&memo->texts);
    }
    return table_insert(&memo->texts, text);
}

struct verdicts *memo_about(struct memo *memo, struct text text, uint64_t wanted) {
    if (memo->rest > 0 || text.length > LONGEST_MEMO_TEXT) {
        memo->rest -= memo->rest > 0;
        return NULL;
    }
    struct verdicts *verdicts = table_find(&memo->texts, text);
    if (!verdicts)
        return make_place(memo, text);
    memo->answered += (verdicts->known & wanted) != 0;
    return verdicts;
}
