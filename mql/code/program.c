#include "mql/code/program.h"

struct program *program_new(struct arena *arena) {
    struct program *program = arena_alloc(arena, sizeof *program);
    program->arena = arena;
    program->fields = fields_new(arena);
    program_temporary(program); /* LINE_REGISTER */
    return program;
}

reg program_temporary(struct program *program) {
    (void)ARENA_PUSH(program->arena, program->temporaries, program->temporary_count);
    return -(reg)program->temporary_count;
}

reg program_constant(struct program *program, struct value value) {
    const reg constant = program_temporary(program);
    program->temporaries[-1 - constant] = (struct temporary){value, true};
    return constant;
}

label program_label(struct program *program) {
    (void)ARENA_PUSH(program->arena, program->labels, program->label_count);
    return program->label_count - 1;
}

void program_place(struct program *program, label place) {
    program->labels[place] = program->length;
}

void program_emit(struct program *program, struct instruction instruction) {
    const size_t size = instruction.count * sizeof(reg);
    if (size > 0)
        instruction.args = memcpy(arena_alloc(program->arena, size), instruction.args, size);
    if (program->most_args < instruction.count)
        program->most_args = instruction.count;
    *ARENA_PUSH(program->arena, program->code, program->length) = instruction;
}

reg program_call(struct program *program, struct instruction call) {
    call.op = OP_CALL;
    call.target = program_temporary(program);
    program_emit(program, call);
    return call.target;
}

void program_jump(struct program *program, label to) {
    program_emit(program, (struct instruction){OP_JUMP, .jump = to});
}

/* Gives a pause the registers that are set before it and read after it. */
static void find_live_registers(struct program *program, struct instruction *pause) {
    const uint32_t field_count = program->fields->count;
    bool *set = arena_alloc(program->arena, program->temporary_count + field_count);
    set += program->temporary_count;
    memset(set, true, field_count);
    for (const struct instruction *at = program->code; at < pause; at++)
        set[at->target] = true;

    struct registers live = {0};
    for (const struct instruction *at = pause + 1; at < program->code + program->length; at++) {
        for (uint32_t i = 0; i < at->count; i++) {
            if (set[at->args[i]])
                registers_add(program->arena, &live, at->args[i]);
            set[at->args[i]] = false;
        }
    }
    pause->args = live.list;
    pause->count = live.count;
}

void program_finish(struct program *program) {
    program_emit(program, (struct instruction){.op = OP_END});
    for (struct instruction *at = program->code; at < program->code + program->length; at++) {
        if (at->op == OP_IN_ORDER)
            find_live_registers(program, at);
        else if (at->op != OP_CALL && at->op != OP_END)
            at->jump = program->labels[at->jump];
    }
}
