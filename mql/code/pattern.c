#include "mql/code/pattern.h"

#include "libcommon/base/alloc.h"
#include "libcommon/json/string.h"

struct translation {
    const struct node *regex;
    const char *at, *end;
    char *out;
    bool in_class;
    uint32_t depth;   /* Of parentheses. */
    bool inseparable; /* It has alternatives at the top, or flags that may change what "." means. */
    char *last_any;   /* Where the last ".*" at the top was written, */
    char *after_any;  /* and its end. */
};

static bool next_is(const struct translation *t, const char *text) {
    return text_starts_with(text_between(t->at, t->end), text_of(text));
}

static void copy(struct translation *t, size_t count) {
    for (; count > 0 && t->at < t->end; count--)
        *t->out++ = *t->at++;
}

static _Noreturn void refuse_here(const struct translation *t, const char *what) {
    refuse((struct place){t->regex->place.source, {t->at, 1}}, "%s is not supported in a regex",
           what);
}

/* Java's \p{Alpha} and its kin are ASCII only, and are PCRE2's [:alpha:]. */
static void copy_braced(struct translation *t) {
    static const char *const posix[] = {"Lower", "Upper",  "ASCII", "Alpha", "Digit",
                                        "Alnum", "Punct",  "Graph", "Print", "Blank",
                                        "Cntrl", "XDigit", "Space"};
    const char *brace = memchr(t->at, '}', (size_t)(t->end - t->at));
    const struct text name = text_between(t->at + strlen("\\p{"), brace ? brace : t->end);
    size_t i = 0;
    while (i < COUNT_OF(posix) && !text_equals(name, text_of(posix[i])))
        i++;
    if (!brace || i == COUNT_OF(posix) || t->at[1] == 'x') {
        copy(t, (size_t)(text_end(name) + 1 - t->at));
        return;
    }
    t->out = stpcpy(stpcpy(t->out, t->in_class ? "[:" : "[[:"), t->at[1] == 'P' ? "^" : "");
    for (size_t j = 0; j < name.length; j++)
        *t->out++ = (char)(name.data[j] | 0x20);
    t->out = stpcpy(t->out, t->in_class ? ":]" : ":]]");
    t->at = brace + 1;
}

static void copy_escape(struct translation *t) {
    uint32_t code_point;
    if (next_is(t, "\\Q")) {
        while (t->at < t->end && !next_is(t, "\\E"))
            copy(t, 1);
        t->out = mempcpy(t->out, "\\E", 2);
        t->at += t->at < t->end ? 2 : 0;
    } else if (next_is(t, "\\u")) {
        const size_t length = string_read_escape(t->at, t->end, &code_point);
        if (length == 0)
            refuse_here(t, "\\u without four hex digits, or half a surrogate pair,");
        const struct text escape =
            arena_printf(t->regex->place.source->build->arena, "\\x{%x}", code_point);
        t->out = mempcpy(t->out, escape.data, escape.length);
        t->at += length;
    } else if (next_is(t, "\\p{") || next_is(t, "\\P{") || next_is(t, "\\x{")) {
        copy_braced(t);
    } else if (next_is(t, "\\K") || next_is(t, "\\C")) {
        refuse_here(t, "this escape");
    } else {
        copy(t, 2);
    }
}

static void copy_class(struct translation *t) {
    copy(t, next_is(t, "[^") ? 2 : 1);
    copy(t, next_is(t, "]") ? 1 : 0);
    t->in_class = true;
    while (t->at < t->end && !next_is(t, "]")) {
        if (next_is(t, "[") || next_is(t, "&&"))
            refuse_here(t, "a class within a class (for a bracket, write \\[)");
        if (next_is(t, "\\"))
            copy_escape(t);
        else
            copy(t, 1);
    }
    t->in_class = false;
    copy(t, 1);
}

/* PCRE2 takes a brace that starts no count for plain text. */
static void copy_count(struct translation *t) {
    const char *end = t->at + 1 + strspn(t->at + 1, "0123456789");
    end += *end == ',' ? 1 + strspn(end + 1, "0123456789") : 0;
    if (!is_digit(t->at[1]) || *end != '}')
        refuse_here(t, "a { that starts no count (for a brace, write \\{)");
    copy(t, (size_t)(end + 1 - t->at));
}

static void open_group(struct translation *t) {
    if (next_is(t, "(*"))
        refuse_here(t, "\"(*\"");
    t->inseparable |= next_is(t, "(?") && !strchr(":=!<>", t->at[2]) && !next_is(t, "(?i)");
    t->depth++;
    copy(t, 1);
}

static void copy_any(struct translation *t) {
    t->last_any = t->out;
    copy(t, next_is(t, ".*?") ? 3 : 2);
    t->after_any = t->out;
}

static void copy_element(struct translation *t) {
    if (next_is(t, "\\")) {
        copy_escape(t);
    } else if (next_is(t, "[")) {
        copy_class(t);
    } else if (next_is(t, "{")) {
        copy_count(t);
    } else if (next_is(t, "(")) {
        open_group(t);
    } else if (next_is(t, ".*") && t->depth == 0) {
        copy_any(t);
    } else {
        t->inseparable |= next_is(t, "|") && t->depth == 0;
        t->depth -= next_is(t, ")") && t->depth > 0;
        copy(t, 1);
    }
}

static size_t leading_any_length(struct text text) {
    if (!text_starts_with(text, TEXT(".*")) || text_starts_with(text, TEXT(".*+")))
        return 0;
    return text_starts_with(text, TEXT(".*?")) ? 3 : 2;
}

struct pattern pattern_translate(const struct node *regex) {
    struct arena *arena = regex->place.source->build->arena;
    char *start = arena_alloc(arena, 2 * regex->name.length + sizeof "\\E");
    struct translation t = {regex, regex->name.data, text_end(regex->name), .out = start};
    while (t.at < t.end)
        copy_element(&t);
    const struct text whole = text_between(start, t.out);
    if (t.inseparable)
        return (struct pattern){.whole = whole, .core = whole};

    const bool open_end = t.after_any == t.out;
    const char *flags = text_starts_with(whole, TEXT("(?i)")) ? "(?i)" : "";
    const struct text rest = text_between(start + strlen(flags), open_end ? t.last_any : t.out);
    const size_t leading = leading_any_length(rest);
    const struct text core =
        arena_printf(arena, "%s%.*s", flags, TEXT_FORMAT(text_from(rest, leading)));
    return (struct pattern){whole, core, leading > 0, open_end};
}
