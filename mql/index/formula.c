#include "mql/index/formula.h"

#include <stdlib.h>

#include "libcommon/base/alloc.h"

struct origin *origin_new(const struct settings *settings, struct host *host) {
    struct origin *origin = xcalloc(1, sizeof *origin);
    origin->build =
        (struct build){&origin->arena, hints_new(&origin->arena), settings, .host = host};
    return origin_hold(origin);
}

struct origin *origin_hold(struct origin *origin) {
    origin->holders++;
    return origin;
}

void origin_release(struct origin *origin) {
    if (--origin->holders > 0)
        return;
    arena_free(&origin->arena);
    free(origin);
}

struct compiler formula_start(struct origin *origin) {
    return (struct compiler){&origin->build, .program = program_new(&origin->arena), .quiet = true};
}

static void free_machine(void *machine) {
    machine_free(machine);
}

struct formula formula_finish(struct compiler *compiler, reg result, uint32_t regex_allowance) {
    struct program *program = compiler->program;
    program_finish(program);
    struct machine *machine = machine_new(program, compiler->build->settings->event, true);
    arena_defer(program->arena, free_machine, machine);
    machine->regex_allowance = regex_allowance;
    return (struct formula){machine, result,
                            arena_alloc(program->arena, program->fields->count * sizeof(uint32_t))};
}

struct formula formula_of(struct origin *origin, const struct node *node,
                          uint32_t regex_allowance) {
    struct compiler compiler = formula_start(origin);
    return formula_finish(&compiler, compile_value(&compiler, node), regex_allowance);
}

/* A field's parent always comes before it. */
void formula_bind(struct formula *formula, struct fields *shared) {
    const struct fields *own = formula->machine ? formula->machine->program->fields : NULL;
    for (uint32_t i = WHOLE_EVENT + 1; own && i < own->count; i++)
        formula->places[i] =
            fields_add(shared, formula->places[own->list[i].parent], own->list[i].name);
}

struct value formula_run_program(const struct formula *formula, const struct value *scanned) {
    struct machine *machine = formula->machine;
    for (uint32_t i = 0; i < machine->program->fields->count; i++)
        machine->registers[i] = scanned[formula->places[i]];
    machine_run(machine, machine->program->code);
    return machine->fault ? MISSING_VALUE : machine->registers[formula->result];
}
