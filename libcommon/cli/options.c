#include "libcommon/cli/options.h"

#include <assert.h>
#include <inttypes.h>

#include "libcommon/base/alloc.h"
#include "libcommon/cli/units.h"

enum { HELP_COLUMN = 27, HELP_WIDTH = 80 };

static const struct {
    bool (*read)(struct text text, int64_t *amount);
    const char *expected;
} quantities[] = {
    [OPT_COUNT] = {units_read_count, "a whole number"},
    [OPT_SIZE] = {units_read_size, "a size such as 64K, 256M or 2G"},
    [OPT_DURATION] = {units_read_duration, "a duration such as 500ms, 10s, 5m, 2h or 1d"},
    [OPT_DECIMAL] = {units_read_thousandths, "a number such as 2 or 0.5"},
    [OPT_RANGE] = {units_read_count, "a whole number or MIN:MAX"},
};

const char *option_spell_amount(const struct option_spec *spec, int64_t amount,
                                struct arena *arena) {
    if (amount == INT64_MAX && spec->endless)
        return spec->endless;
    if (spec->type == OPT_SIZE || spec->type == OPT_DURATION)
        return (spec->type == OPT_SIZE ? units_spell_size : units_spell_duration)(amount, arena);
    return spec->type == OPT_DECIMAL ? arena_printf(arena, "%.15g", (double)amount / 1000).data
                                     : arena_printf(arena, "%" PRId64, amount).data;
}

static int refuse_beyond(const struct option_spec *spec, const char *side, int64_t bound,
                         struct error *err) {
    struct arena arena = {0};
    error_set(err, "--%s must be at %s %s", spec->name, side,
              option_spell_amount(spec, bound, &arena));
    arena_free(&arena);
    return -1;
}

/* Where "ever" will do, as in --retry-for ever, so will "forever". */
static bool is_endless(const struct option_spec *spec, struct text text) {
    const struct text word = text_equals(text, text_of("forever")) ? text_of("ever") : text;
    return spec->endless && text_equals(word, text_of(spec->endless));
}

static int set_quantity(const struct option_spec *spec, struct text text, int64_t *amount,
                        struct error *err) {
    if (is_endless(spec, text)) {
        *amount = INT64_MAX;
        return 0;
    }
    if (!quantities[spec->type].read(text, amount))
        return error_set(err, "--%s takes %s%s%s, not \"%.*s\"", spec->name,
                         quantities[spec->type].expected, spec->endless ? ", or " : "",
                         spec->endless ? spec->endless : "", TEXT_FORMAT(text));
    if (*amount < spec->least)
        return spec->least == 1 ? error_set(err, "--%s must be more than 0", spec->name)
                                : refuse_beyond(spec, "least", spec->least, err);
    if (spec->most && *amount > spec->most)
        return refuse_beyond(spec, "most", spec->most, err);
    return 0;
}

static int set_range(const struct option_spec *spec, const char *text, int64_t range[2],
                     struct error *err) {
    const char *colon = strchrnul(text, ':');
    if (set_quantity(spec, text_between(text, colon), &range[0], err) < 0 ||
        set_quantity(spec, text_of(*colon ? colon + 1 : text), &range[1], err) < 0)
        return -1;
    return range[0] <= range[1] ? 0 : error_set(err, "--%s has MIN above MAX", spec->name);
}

static int set_share(const struct option_spec *spec, const char *text, int64_t share[2],
                     struct error *err) {
    const char *slash = strchr(text, '/');
    if (slash && units_read_count(text_between(text, slash), &share[0]) &&
        units_read_count(text_of(slash + 1), &share[1]) && share[0] < share[1])
        return 0;
    return error_set(err, "--%s takes I/N, where I is from 0 and less than N, not \"%s\"",
                     spec->name, text);
}

static int set_option(const struct option_spec *spec, void *config, const char *text,
                      struct arena *arena, struct error *err) {
    void *place = (char *)config + spec->offset;
    struct strings *strings = place;
    switch (spec->type) {
    case OPT_FLAG:
        *(bool *)place = true;
        return 0;
    case OPT_STRING:
        *(const char **)place = text;
        return 0;
    case OPT_STRINGS:
        *ARENA_PUSH(arena, strings->items, strings->count) = text;
        return 0;
    case OPT_SHARE:
        return set_share(spec, text, place, err);
    case OPT_RANGE:
        return set_range(spec, text, place, err);
    default:
        return set_quantity(spec, text_of(text), place, err);
    }
}

void options_set_defaults(struct option_group group) {
    for (const struct option_spec *spec = group.specs; spec && spec->name; spec++) {
        if (spec->fallback) {
            assert(spec->type != OPT_STRINGS); /* There is no arena to hold the list. */
            struct error err;
            const int status = set_option(spec, group.config, spec->fallback, NULL, &err);
            assert(status == 0);
            (void)status;
        } else if (spec->type >= OPT_COUNT) {
            int64_t *amounts = (int64_t *)((char *)group.config + spec->offset);
            amounts[0] = OPTION_UNSET;
            if (spec->type == OPT_RANGE)
                amounts[1] = OPTION_UNSET;
        }
    }
}

/* A query may start with "-- a comment" or "-1", and "-" names standard input. */
static bool is_option(const char *word) {
    if (word[0] != '-')
        return false;
    const char *name = word + 1 + (word[1] == '-');
    const char *after = name + strcspn(name, "= \t\n");
    const bool number = is_digit(name[*name == '.']);
    return after > name && !number && (*after == '\0' || *after == '=');
}

/* A name of one letter takes one dash. */
static const char *dashes(const struct option_spec *spec) {
    return spec->name[1] ? "--" : "-";
}

static int take_value(struct command_line *line, const struct option_spec *spec, void *config,
                      const char *attached, struct error *err) {
    if (spec->type == OPT_FLAG && attached)
        return error_set(err, "--%s takes no value", spec->name);
    if (spec->type != OPT_FLAG && !attached && !*line->next)
        return error_set(err, "%s%s needs a value: %s%s %s", dashes(spec), spec->name, dashes(spec),
                         spec->name, spec->placeholder);
    const char *value = attached || spec->type == OPT_FLAG ? attached : *line->next++;
    return set_option(spec, config, value, line->arena, err);
}

static int take_option(struct command_line *line, const char *word,
                       const struct option_group *groups, struct error *err) {
    if (strcmp(word, "-h") == 0)
        word = "--help";
    const char *equals = strchrnul(word, '=');
    const bool is_long = word[1] == '-';
    const struct text name = is_long ? text_between(word + 2, equals) : (struct text){word + 1, 1};
    const char *attached = is_long ? (*equals ? equals + 1 : NULL) : word[2] ? word + 2 : NULL;
    for (; groups->config; groups++)
        for (const struct option_spec *spec = groups->specs; spec && spec->name; spec++)
            if (text_equals(name, text_of(spec->name)) && is_long == (name.length > 1))
                return take_value(line, spec, groups->config, attached, err);
    return error_set(err, "unknown option %.*s", TEXT_FORMAT(text_between(word, equals)));
}

int options_read(struct command_line *line, const struct option_group *groups, const char **operand,
                 struct error *err) {
    while ((*operand = *line->next)) {
        line->next++;
        if (!line->options_ended && strcmp(*operand, "--") == 0)
            line->options_ended = true;
        else if (line->options_ended || !is_option(*operand))
            return 0;
        else if (take_option(line, *operand, groups, err) < 0)
            return -1;
    }
    return 0;
}

int options_read_all(struct command_line *line, const struct option_group *groups,
                     struct strings *operands, struct error *err) {
    const char *operand;
    while (options_read(line, groups, &operand, err) == 0) {
        if (!operand)
            return 0;
        *ARENA_PUSH(line->arena, operands->items, operands->count) = operand;
    }
    return -1;
}

int options_read_words(struct arena *arena, const char *const *words,
                       const struct option_group *groups, struct error *err) {
    struct strings kept = {0}, operands = {0};
    for (; words && *words; words++)
        *ARENA_PUSH(arena, kept.items, kept.count) = arena_copy(arena, text_of(*words)).data;
    *ARENA_PUSH(arena, kept.items, kept.count) = NULL;
    if (options_read_all(&(struct command_line){kept.items, .arena = arena}, groups, &operands,
                         err) < 0)
        return -1;
    return operands.count == 0 ? 0 : error_set(err, "\"%s\" is not an option", operands.items[0]);
}

void options_help_entry(struct buffer *out, struct text term, const char *description) {
    buffer_append_text(out, term);
    size_t column = term.length;
    for (const char *word = description; *word; word += strspn(word, " ")) {
        const size_t length = strcspn(word, " ");
        const bool term_too_long = word == description && column + 2 > HELP_COLUMN;
        if (term_too_long || column + 1 + length > HELP_WIDTH) {
            buffer_append_byte(out, '\n');
            column = 0;
        }
        const size_t gap = column < HELP_COLUMN ? HELP_COLUMN - column : 1;
        buffer_printf(out, "%*s%.*s", (int)gap, "", (int)length, word);
        column += gap + length;
        word += length;
    }
    buffer_append_byte(out, '\n');
}

void options_help_heading(struct buffer *out, const char *name, const char *arguments,
                          const char *description) {
    struct buffer term = {0};
    buffer_printf(&term, "  %s%s%s", name, arguments ? " " : "", arguments ? arguments : "");
    options_help_entry(out, buffer_text(&term), description);
    buffer_free(&term);
}

void options_help(struct buffer *out, const struct option_spec *specs) {
    struct arena arena = {0};
    for (const struct option_spec *spec = specs; spec && spec->name; spec++) {
        const struct text term =
            spec->placeholder
                ? arena_printf(&arena, "    %s%s %s", dashes(spec), spec->name, spec->placeholder)
                : arena_printf(&arena, "    --%s", spec->name);
        const char *help = spec->help;
        if (spec->fallback)
            help = arena_printf(&arena, "%s (default %s)", help, spec->fallback).data;
        options_help_entry(out, term, help);
    }
    arena_free(&arena);
}
