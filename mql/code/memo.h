/* What a program's regexes have made of recent texts. The paths, agents and messages of a log
 * recur, and to look one up costs less than to match it again. Where they prove not to, the memo
 * rests. */
#ifndef MQL_CODE_MEMO_H
#define MQL_CODE_MEMO_H

#include "libcommon/base/table.h"

enum { MEMO_TEXTS = 1024, LONGEST_MEMO_TEXT = 512 };

struct memo {
    struct table texts;
    uint64_t answered; /* Questions to which it knew the verdict, since it was last emptied. */
    uint64_t rest;     /* How many questions it will still turn away. */
};

/* One bit for each of a program's first 64 instructions. */
struct verdicts {
    uint64_t known, matched;
};

struct memo memo_new(void);
void memo_free(struct memo *memo);

/* Returns the place for a text's verdicts, which lasts until the next call, or NULL. `wanted` is
 * the bit of the instruction that asks. */
struct verdicts *memo_about(struct memo *memo, struct text text, uint64_t wanted);

#endif
