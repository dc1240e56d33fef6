/* Paths in brackets: e["a"][0], e["a"][*] and e[^"prefix"]. */
#include <inttypes.h>

#include "libcommon/json/number.h"
#include "mql/lang/grammar.h"

static _Noreturn void refuse_step(const struct lexer *lexer, const char *at) {
    refuse((struct place){lexer->source, {at, 0}},
           "expected [\"key\"], [0] or [*], with no spaces between the parts of a path");
}

/* Each of these returns the end of what it read. */

static const char *read_key(const struct lexer *lexer, const char *at, struct text *name) {
    *name = (struct text){at + 1, *at == '"' || *at == '\'' ? strcspn(at + 1, "\"'\n") : 0};
    if (name->length == 0 || *text_end(*name) != *at)
        refuse_step(lexer, at);
    return text_end(*name) + 1;
}

static const char *read_index(const struct lexer *lexer, const char *at, struct path_step *step) {
    const char *digits = at + (*at == '-'), *end = digits + strspn(digits, "0123456789");
    const struct value index = end > digits ? number_parse(text_between(at, end)) : NULL_VALUE;
    if (index.kind != VALUE_INT)
        refuse_step(lexer, at);
    const struct text name = arena_printf(lexer_arena(lexer), "%" PRId64, index.integer);
    *step = (struct path_step){STEP_INDEX, name, index.integer};
    return end;
}

static const char *read_step(const struct lexer *lexer, const char *at, struct path_step *step) {
    if (*at == '"' || *at == '\'')
        return read_key(lexer, at, &step->name);
    if (*at != '*')
        return read_index(lexer, at, step);
    *step = (struct path_step){STEP_WILDCARD, TEXT("*"), 0};
    return at + 1;
}

static const char *close_step(const struct lexer *lexer, const char *at) {
    if (*at != ']')
        refuse_step(lexer, at);
    return at + 1;
}

static void check_steps(const struct node *property) {
    bool seen[STEP_WILDCARD + 1] = {false};
    for (size_t i = 0; i < property->path.count; i++)
        seen[property->path.steps[i].kind] = true;
    if (seen[STEP_INDEX] && seen[STEP_WILDCARD])
        refuse(property->place, "one path cannot have both an index and [*]");
    if (property->path.count > DEEPEST_QUERY)
        refuse_too_deep(property->place);
}

const struct node *read_path(struct lexer *lexer) {
    const char *at = lexer->token.data + 1;
    struct node *node = node_new(at[1] == '^' ? NODE_PREFIX : NODE_PROPERTY, lexer_place(lexer));
    if (node->kind == NODE_PREFIX)
        at = close_step(lexer, read_key(lexer, at + 2, &node->name));
    while (node->kind == NODE_PROPERTY && *at == '[') {
        struct path_step *step = ARENA_PUSH(lexer_arena(lexer), node->path.steps, node->path.count);
        at = close_step(lexer, read_step(lexer, at + 1, step));
    }
    node->place.text = lexer_take_until(lexer, at);
    check_steps(node);
    return node_finish(node);
}
