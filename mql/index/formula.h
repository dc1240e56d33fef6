/* A small program that reads the fields of the index's one scan. */
#ifndef MQL_INDEX_FORMULA_H
#define MQL_INDEX_FORMULA_H

#include "mql/plan/compiler.h"

/* The memory of one query. What was compiled from it may be shared with others, and outlive it. */
struct origin {
    struct arena arena;
    struct build build;
    size_t holders;
};

struct origin *origin_new(const struct settings *settings, struct host *host);
struct origin *origin_hold(struct origin *origin);
void origin_release(struct origin *origin);

struct formula {
    struct machine *machine; /* NULL for a formula that has not been made. */
    reg result;
    uint32_t *places; /* Where each of its fields is among the index's. */
};

/* Emit instructions with the compiler, and then finish with the register of the result. The formula
 * lasts as long as the origin. */
struct compiler formula_start(struct origin *origin);
struct formula formula_finish(struct compiler *compiler, reg result, uint32_t regex_allowance);
struct formula formula_of(struct origin *origin, const struct node *node, uint32_t regex_allowance);

/* Adds its fields to the index's. */
void formula_bind(struct formula *formula, struct fields *shared);

/* After a fault the result is missing, and formula_failed() says so. */
struct value formula_run_program(const struct formula *formula, const struct value *scanned);

static inline struct value formula_run(const struct formula *formula, const struct value *scanned) {
    const bool is_a_field = formula->machine->program->length == 1 && formula->result >= 0;
    return is_a_field ? scanned[formula->places[formula->result]]
                      : formula_run_program(formula, scanned);
}

static inline bool formula_failed(const struct formula *formula) {
    return formula->machine->fault;
}

#endif
