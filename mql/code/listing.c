/* A program in words. */
#include "libcommon/json/string.h"
#include "mql/code/program.h"

static void write_field(struct buffer *out, const struct fields *fields, uint32_t field) {
    if (field == WHOLE_EVENT) {
        buffer_append_byte(out, 'e');
        return;
    }
    write_field(out, fields, fields->list[field].parent);
    buffer_append_byte(out, '[');
    string_write(out, fields->list[field].name);
    buffer_append_byte(out, ']');
}

static void write_register(struct buffer *out, const struct program *program, reg named) {
    if (named >= 0)
        write_field(out, program->fields, (uint32_t)named);
    else if (named == LINE_REGISTER)
        buffer_printf(out, "line");
    else if (program->temporaries[-1 - named].is_constant)
        value_write(out, program->temporaries[-1 - named].constant);
    else
        buffer_printf(out, "r%d", -1 - named);
}

static void write_call(struct buffer *out, const struct program *program, const char *name,
                       const struct instruction *at) {
    buffer_printf(out, "%s(", name);
    for (uint32_t i = 0; i < at->count; i++) {
        buffer_printf(out, "%s", i ? ", " : "");
        write_register(out, program, at->args[i]);
    }
    buffer_printf(out, ")%s%s", at->note ? " " : "", at->note ? at->note : "");
}

static void write_instruction(struct buffer *out, const struct program *program,
                              const struct instruction *at) {
    if (at->op == OP_CALL || at->op == OP_NEXT) {
        write_register(out, program, at->target);
        buffer_printf(out, " = ");
    } else if (at->op == OP_IF || at->op == OP_UNLESS) {
        buffer_printf(out, "%s ", at->op == OP_IF ? "if" : "unless");
    }
    if (at->function)
        write_call(out, program, at->function->name, at);
    else if (at->op == OP_NEXT || at->op == OP_IN_ORDER)
        write_call(out, program, at->op == OP_NEXT ? "next" : "in order, with ", at);
    if (at->op == OP_END)
        buffer_printf(out, "end");
    else if (at->op != OP_CALL && at->op != OP_IN_ORDER)
        buffer_printf(out, "%sgo to %u",
                      at->op == OP_JUMP   ? ""
                      : at->op == OP_NEXT ? ", or "
                                          : ", ",
                      at->jump);
}

void program_list(struct buffer *out, const struct program *program) {
    for (uint32_t field = WHOLE_EVENT + 1; field < program->fields->count; field++) {
        buffer_printf(out, "%s", field == WHOLE_EVENT + 1 ? "  scan " : ", ");
        write_field(out, program->fields, field);
    }
    buffer_printf(out, "%s", program->fields->count > 1 ? "\n" : "");
    for (uint32_t i = 0; i < program->length; i++) {
        buffer_printf(out, "%5u  ", i);
        write_instruction(out, program, &program->code[i]);
        buffer_printf(out, "\n");
    }
}
