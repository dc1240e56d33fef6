/* Makes random JSON, and damages it. */
#ifndef TESTS_SUPPORT_MAKER_H
#define TESTS_SUPPORT_MAKER_H

#include "libcommon/base/random.h"
#include "libcommon/event/fields.h"

struct maker {
    struct random layout;  /* Decides keys, spaces, nesting and the types of values. */
    struct random content; /* Decides what the strings and numbers hold. */
    bool odd;              /* Adds what logs seldom have: long runs, and long or escaped keys. */
    struct buffer *out;
};

struct maker maker_new(struct buffer *out);

/* Each appends valid JSON with no newline in it and no space round it. */
void make_object(struct maker *maker);
void make_value(struct maker *maker);

/* Makes a small change to what has been written from `start` on, which mostly breaks it. */
void mutate(struct maker *maker, size_t start);

/* Wants some of the keys that a maker uses, at three levels, and not their near misses. */
void want_made_keys(struct fields *fields);

#endif
