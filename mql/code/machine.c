#include "mql/code/machine.h"

#include <stdlib.h>

#include "libcommon/base/alloc.h"
#include "libcommon/json/walk.h"
#include "mql/code/regex.h"

struct machine *machine_new(const struct program *program, struct event_limits limits,
                            bool in_order) {
    const size_t value_count =
        program->temporary_count + program->fields->count + program->most_args;
    struct machine *machine = xcalloc(1, sizeof *machine + value_count * sizeof(struct value) +
                                             program->length * sizeof(struct buffer));
    struct value *values = (struct value *)(machine + 1);
    *machine = (struct machine){
        .program = program,
        .registers = values + program->temporary_count,
        .in_order = in_order,
        .limits = limits,
        .gathered = values + value_count - program->most_args,
        .results = (struct buffer *)(values + value_count),
        .regex_allowance = USUAL_REGEX_ALLOWANCE,
        .random = {random_seed()},
    };
    for (uint32_t i = 0; i < program->temporary_count; i++)
        machine->registers[-1 - (reg)i] = program->temporaries[i].constant;
    return machine;
}

void machine_free(struct machine *machine) {
    if (!machine)
        return;
    for (uint32_t i = 0; i < machine->program->length; i++)
        buffer_free(&machine->results[i]);
    for (size_t i = 0; i < COUNT_OF(machine->spare); i++)
        buffer_free(&machine->spare[i]);
    buffer_free(&machine->rows);
    matcher_free(machine->matcher);
    free(machine);
}

struct value machine_value(struct machine *machine, const struct buffer *json) {
    if (json->length <= UINT32_MAX)
        return value_of_json(buffer_text(json));
    machine->fault = "a value made from it is longer than 4 GiB";
    return NULL_VALUE;
}

/* The separator before what is left takes the place of the opening bracket. */
static bool take_first(struct value *container, struct value *first) {
    struct walk walk = walk_start(*container);
    struct value key;
    if (!walk_next(&walk, &key, first))
        return false;
    *container = value_of_span(container->kind, text_between(walk.at - 1, walk.end));
    return true;
}

const struct instruction *machine_run(struct machine *machine, const struct instruction *at) {
    const struct instruction *const code = machine->program->code;
    struct value *const registers = machine->registers;
    machine->fault = NULL;
    for (;;) {
        bool jumps = false;
        switch (at->op) {
        case OP_CALL:
            value_put(&registers[at->target], at->function->run(machine, at));
            break;
        case OP_IF:
            jumps = at->function->run(machine, at).kind == VALUE_TRUE;
            break;
        case OP_UNLESS:
            jumps = at->function->run(machine, at).kind != VALUE_TRUE;
            break;
        case OP_JUMP:
            jumps = true;
            break;
        case OP_NEXT:
            jumps = !take_first(&registers[at->args[0]], &registers[at->target]);
            break;
        case OP_IN_ORDER:
            if (!machine->in_order)
                return at;
            break;
        case OP_END:
            return at;
        }
        if (machine->fault)
            return at;
        at = jumps ? code + at->jump : at + 1;
    }
}
