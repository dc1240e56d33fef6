/* What a column is called when it has no alias. */
#include "mql/aggregate/aggregate.h"
#include "mql/code/text_form.h"
#include "mql/plan/compiler.h"

static void append_name(struct buffer *out, const struct node *node);

static void append_aggregate(struct buffer *out, const struct node *call) {
    for (size_t i = 0; i < call->name.length; i++)
        buffer_append_byte(
            out, (char)(call->name.data[i] & (is_digit(call->name.data[i]) ? 0xFF : ~0x20)));
    buffer_append_byte(out, '(');
    for (size_t i = 0; i < call->count; i++) {
        buffer_append(out, ", ", i > 0 ? 2 : 0);
        append_name(out, call->operands[i]);
    }
    buffer_append_byte(out, ')');
}

static void append_name(struct buffer *out, const struct node *node) {
    if (node->kind == NODE_PROPERTY) {
        for (size_t i = 0; i < node->path.count; i++) {
            buffer_append(out, ".", i > 0);
            buffer_append_text(out, node->path.steps[i].name);
        }
    } else if (node->kind == NODE_LITERAL && node->name.length == 0) {
        text_form_append(out, node->value);
    } else if (node->kind == NODE_CALL && aggregate_find(node->name)) {
        append_aggregate(out, node);
    } else {
        buffer_append_text(out, node->kind == NODE_CALL && node->count == 0 ? node->name
                                                                            : node->place.text);
    }
}

struct text item_name(struct item item) {
    if (item.alias.data)
        return item.alias;
    struct buffer name = {0};
    append_name(&name, item.node);
    const struct text kept = arena_copy(item.node->place.source->build->arena, buffer_text(&name));
    buffer_free(&name);
    return kept;
}

void warn_of_same_name(const struct compiler *compiler, struct text name) {
    if (!compiler->quiet)
        hint_raise(hint_new(compiler->build->hints,
                            "two columns are named \"%.*s\", so only one is written; give each its "
                            "own name with \"as\"",
                            EXCERPT(name)));
}
