#include "libcommon/json/walk.h"

#include <assert.h>
#include <stdio.h>

#include "libcommon/json/number.h"
#include "libcommon/json/string.h"

const char *json_skip_string(const char *at, const char *end) {
    for (at++; *(at = json_skip_plain(at, end)) != '"';)
        at += *at == '\\' ? 2 : 1;
    return at + 1;
}

static const char *skip_container(const char *at, const char *end) {
    size_t depth = 0;
    do {
        if (*at == '"') {
            at = json_skip_string(at, end);
        } else {
            depth += *at == '[' || *at == '{';
            depth -= *at == ']' || *at == '}';
            at++;
        }
    } while (depth > 0);
    return at;
}

const char *json_skip_value(const char *at, const char *end) {
    if (*at == '"')
        return json_skip_string(at, end);
    if (*at == '[' || *at == '{')
        return skip_container(at, end);
    while (at < end && *at != ',' && *at != ']' && *at != '}' && !is_space(*at))
        at++;
    return at;
}

static struct value take_value(struct walk *walk) {
    const char *start = json_skip_separators(walk->at);
    walk->at = json_skip_value(start, walk->end);
    return value_of_json(text_between(start, walk->at));
}

bool walk_next(struct walk *walk, struct value *key, struct value *value) {
    if (!walk->at || json_skip_separators(walk->at) + 1 == walk->end)
        return false;
    *key = walk->end[-1] == '}' ? take_value(walk) : MISSING_VALUE;
    *value = take_value(walk);
    return true;
}

struct value json_member(struct value object, struct value key) {
    struct value found = MISSING_VALUE, name, value;
    if (object.kind == VALUE_OBJECT)
        for (struct walk walk = walk_start(object); walk_next(&walk, &name, &value);)
            if (string_compare(name, key) == 0)
                found = value;
    return found;
}

struct value json_get(struct value object, const char *name) {
    char key[64];
    const int length = snprintf(key, sizeof key, "\"%s\"", name);
    assert(length < (int)sizeof key);
    return json_member(object, value_of_span(VALUE_STRING, (struct text){key, (size_t)length}));
}

struct value json_element(struct value array, int64_t index) {
    if (array.kind != VALUE_ARRAY)
        return MISSING_VALUE;
    if (index < 0)
        index += (int64_t)json_count(array);
    struct value key, value;
    for (struct walk walk = walk_start(array); index >= 0 && walk_next(&walk, &key, &value);)
        if (index-- == 0)
            return value;
    return MISSING_VALUE;
}

size_t json_count(struct value container) {
    size_t count = 0;
    struct value key, value;
    for (struct walk walk = walk_start(container); walk_next(&walk, &key, &value);)
        count++;
    return count;
}

bool json_get_natural(struct value object, const char *name, uint64_t *natural) {
    const struct value number = number_of(json_get(object, name));
    *natural = number.natural;
    return number_is_integer(number) && number_wide(number) >= 0;
}

const char *json_get_string(struct value object, const char *name, struct arena *arena) {
    const struct value string = json_get(object, name);
    return value_is_string(string) ? string_copy_content(string, arena).data : NULL;
}
