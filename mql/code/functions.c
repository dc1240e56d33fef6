#include "mql/code/functions.h"

#include "libcommon/base/alloc.h"

static const struct function *const tables[] = {comparison_functions, number_functions,
                                                text_functions, value_functions};

const struct function *function_find(struct text name) {
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const struct function *function = tables[i]; function->name; function++)
            if (text_equals(name, text_of(function->name)))
                return function;
    return NULL;
}

void functions_list(struct buffer *out) {
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const struct function *function = tables[i]; function->name; function++)
            if (function->name[0] >= 'a' && tables[i] != comparison_functions)
                buffer_printf(out, " %s", function->name);
}
