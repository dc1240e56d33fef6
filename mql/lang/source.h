/* The text of a query, and how one is refused. */
#ifndef MQL_LANG_SOURCE_H
#define MQL_LANG_SOURCE_H

#include <setjmp.h>

#include "mql/lang/hints.h"
#include "mql/settings.h"

/* What parsing, compiling and planning share. All that they make is in the arena, so a refusal can
 * leave by one jump and leak nothing. */
struct build {
    struct arena *arena;
    struct hints *hints;
    const struct settings *settings;
    struct host *host;
    struct error *err;
    jmp_buf refused;
    size_t columns_built;
    const struct node **arguments; /* Each arg() that has been bound, in order. */
    size_t argument_count;
};

struct source {
    struct build *build;
    const char *name; /* "query", an operator, an option or a file. */
    struct text text;
};

struct place {
    const struct source *source;
    struct text text;
};

/* Copies the text. Refuses one that is too long, or not UTF-8. */
const struct source *source_new(struct build *build, const char *name, struct text text);

/* Words the error with the line of the query, and a marker under the place. */
_Noreturn void refuse(struct place place, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* For a fault that is in no text. */
_Noreturn void build_refuse(struct build *build, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* The start of a text, short enough to quote in a message. */
struct text excerpt(struct text text);
#define EXCERPT(text) TEXT_FORMAT(excerpt(text))

#endif
