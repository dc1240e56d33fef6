/* Runs a program. A machine serves one thread, and many can share a program. */
#ifndef MQL_CODE_MACHINE_H
#define MQL_CODE_MACHINE_H

#include "libcommon/base/random.h"
#include "libcommon/event/scanner.h"
#include "mql/code/program.h"

struct machine {
    const struct program *program;
    struct value *registers;
    bool in_order;     /* Whether it may pass an OP_IN_ORDER. */
    const char *fault; /* A function sets this to give up on the event. */

    struct buffer rows; /* What the program has written. */
    int64_t row_count;

    /* For the use of functions. */
    struct event_limits limits;
    struct buffer *results;  /* One for each instruction, so that no event needs an allocation. */
    struct buffer spare[2];  /* Free again when the function returns. */
    struct value *gathered;  /* Room for the arguments of any instruction. */
    struct matcher *matcher; /* Made on first use. */
    struct memo *memo;       /* Lent by its owner, if it is to be busy; or NULL. */
    uint32_t regex_allowance;
    uint32_t regex_debt; /* For matches that needed more than that; each match pays off one. */
    struct random random;
};

struct machine *machine_new(const struct program *program, struct event_limits limits,
                            bool in_order);
void machine_free(struct machine *machine); /* Accepts NULL. */

/* Runs from `at`, and returns the instruction that it stopped at: an OP_END, an OP_IN_ORDER, or one
 * that has set the fault. */
const struct instruction *machine_run(struct machine *machine, const struct instruction *at);

static inline struct value machine_arg(const struct machine *machine, const struct instruction *at,
                                       size_t index) {
    return machine->registers[at->args[index]];
}

/* An empty buffer, whose content lasts until this instruction next runs. */
static inline struct buffer *machine_result(struct machine *machine, const struct instruction *at) {
    struct buffer *result = &machine->results[at - machine->program->code];
    result->length = 0;
    return result;
}

/* The JSON in such a buffer as a value, or a fault if it is too long for one. */
struct value machine_value(struct machine *machine, const struct buffer *json);

/* Puts the arguments side by side, in `gathered`. */
static inline struct value *machine_gather(struct machine *machine, const struct instruction *at) {
    for (uint32_t i = 0; i < at->count; i++)
        value_put(&machine->gathered[i], machine_arg(machine, at, i));
    return machine->gathered;
}

#endif
