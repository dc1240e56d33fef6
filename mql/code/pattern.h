/* Rewrites a pattern from Java's syntax to PCRE2's. */
#ifndef MQL_CODE_PATTERN_H
#define MQL_CODE_PATTERN_H

#include "mql/lang/tree.h"

/* A pattern with ".*" at its ends is a search for what lies between, which PCRE2 does many times
 * faster. */
struct pattern {
    struct text whole;
    struct text core; /* Without the ".*" at either end, where that changes nothing. */
    bool open_start, open_end;
};

/* Refuses what the two would read differently, and what only PCRE2 has. */
struct pattern pattern_translate(const struct node *regex);

/* The longest text that every match is sure to contain. It may be empty. */
struct text pattern_required_literal(const struct node *regex);

#endif
