/* Finds the plain text in a regex. Whatever it does not fully understand, it passes over. */
#include "libcommon/base/utf8.h"
#include "mql/code/pattern.h"

static bool is_punctuation(char c) {
    return c && strchr("!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~ ", c);
}

/* Escapes of one letter, such as \d. Others have more to them, or change what follows. */
static bool is_simple_escape(char c) {
    return c && strchr("dDwWsSbBAzZtnrfhHvVR", c);
}

static const char *skip_class(const char *at) {
    at += 1 + (at[1] == '^');
    for (at += *at == ']'; *at && *at != ']'; at++)
        at += *at == '\\' && at[1];
    return at + (*at == ']');
}

/* Returns the end of the element at `at`, and sets `plain` to the one character that it matches, or
 * to nothing. Returns NULL for one that makes the rest of the pattern unsafe to judge. */
static const char *read_element(const char *at, struct text *plain) {
    *plain = TEXT("");
    if (*at == '\\') {
        *plain = (struct text){at + 1, is_punctuation(at[1])};
        return plain->length || is_simple_escape(at[1]) ? at + 2 : NULL;
    }
    if (*at == '[') {
        const char *end = skip_class(at);
        *plain = (struct text){at + 1, end - at == 3 && at[1] != '^'};
        return memmem(at, (size_t)(end - at), "\\Q", 2) ? NULL : end;
    }
    if (*at == '{')
        return at + 1 + strspn(at + 1, "0123456789,} ");
    if (at[0] == '(' && at[1] == '?' && !strchr(":=!<>", at[2]))
        return NULL;
    const char *end = at;
    utf8_next(&end);
    *plain = text_between(at, strchr(".^$|()?*+", *at) ? at : end);
    return end;
}

struct text pattern_required_literal(const struct node *regex) {
    struct arena *arena = regex->place.source->build->arena;
    char *out = arena_alloc(arena, regex->name.length + 1);
    struct text best = TEXT(""), run = {out, 0}, plain;
    int32_t depth = 0;
    for (const char *at = arena_copy(arena, regex->name).data, *end; *at; at = end) {
        if (!(end = read_element(at, &plain)) || (*at == '|' && depth == 0))
            return TEXT("");
        depth += (*at == '(') - (*at == ')');
        const bool optional =
            *end == '?' || *end == '*' || *end == '{' || (end[0] == '+' && end[1] == '{');
        if (depth > 0 || plain.length == 0 || optional) {
            run = (struct text){out, 0};
            continue;
        }
        out = mempcpy(out, plain.data, plain.length);
        run.length += plain.length;
        best = run.length > best.length ? run : best;
    }
    return best;
}
