#include "mql/plan/compiler.h"

/* SQL puts a column's name in double quotes. */
static bool is_quoted_name(const struct node *node) {
    return node->kind == NODE_LITERAL && node->place.text.data[0] == '"';
}

void warn_of_constant(const struct compiler *compiler, const struct node *literal) {
    struct hints *hints = compiler->build->hints;
    if (value_is_string(literal->value))
        hint_raise(hint_new(hints,
                            "%.*s is a constant, the same for every event; for the property of "
                            "that name, write e[%.*s]",
                            EXCERPT(literal->place.text), EXCERPT(value_span(literal->value))));
    else
        hint_raise(hint_new(
            hints,
            "%.*s is a constant, the same for every event; name a property or an alias instead",
            EXCERPT(literal->place.text)));
}

static bool compares_a_name(const struct node *node) {
    if (node->kind != NODE_COMPARISON)
        return false;
    for (size_t i = 0; i < node->count; i++)
        if (node->operands[i]->kind != NODE_LITERAL && node->operands[i]->kind != NODE_REGEX)
            return false;
    return is_quoted_name(node->operands[0]);
}

void warn_of_quoted_name(const struct compiler *compiler, const struct node *comparison) {
    if (compares_a_name(comparison))
        warn_of_constant(compiler, comparison->operands[0]);
}

static struct hint *hint_of_string_given(const struct compiler *compiler, struct place user) {
    return hint_new(compiler->build->hints,
                    "\"%.*s\" was given a string where it needs a number, and took it as null; "
                    "convert it with number(x), or a date with time(x)",
                    EXCERPT(user.text));
}

struct hint *hint_of_strings(const struct compiler *compiler, const struct node *call) {
    if (call->kind != NODE_COMPARISON)
        return hint_of_string_given(compiler, call->place);
    return compares_a_name(call)
               ? NULL
               : hint_new(compiler->build->hints,
                          "\"%.*s\" compared a number with a string, and the two never match; "
                          "convert one side with number(x), text(x) or time(x)",
                          EXCERPT(call->place.text));
}

struct hint *hint_of_number(const struct compiler *compiler, const struct node *operand,
                            struct place user) {
    if (is_quoted_name(operand)) {
        warn_of_constant(compiler, operand);
        return NULL;
    }
    if (operand->kind == NODE_COMPARISON || operand->kind == NODE_AND || operand->kind == NODE_OR ||
        operand->kind == NODE_NOT)
        hint_raise(hint_new(compiler->build->hints,
                            "\"%.*s\" is given true or false, which are not numbers; write case "
                            "when ... then 1 else 0 end",
                            EXCERPT(user.text)));
    return hint_of_string_given(compiler, user);
}

struct hint *hint_of_non_boolean(const struct compiler *compiler, const struct node *condition) {
    const char *after = text_end(condition->place.text);
    const struct text text = condition->place.source->text;
    const char *before = condition->place.text.data;
    while (before > text.data && before[-1] == ' ')
        before--;
    if (strncmp(after + strspn(after, " "), "||", 2) == 0 ||
        (before > text.data && before[-1] == '|'))
        return hint_new(compiler->build->hints, "|| means \"or\", and was given other than true or "
                                                "false; to join text, write concat(a, b)");
    return hint_new(compiler->build->hints,
                    "%.*s holds only if it is true, and was not a boolean; to test for any value, "
                    "write %.*s is not null",
                    EXCERPT(condition->place.text), EXCERPT(condition->place.text));
}
