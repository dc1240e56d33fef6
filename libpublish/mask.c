#include "libpublish/mask.h"

#include <stdlib.h>

#include "libcommon/base/alloc.h"
#include "libcommon/json/string.h"
#include "libcommon/json/walk.h"

bool mask_may_apply(struct strings keys, struct text json) {
    for (size_t i = 0; i < keys.count; i++) {
        const char *dot = strrchr(keys.items[i], '.'), *last = dot ? dot + 1 : keys.items[i];
        if (memmem(json.data, json.length, last, strlen(last)))
            return true;
    }
    return memchr(json.data, '\\', json.length);
}

/* Returns whether the name is one of the keys. Adds to `below` the rest of each that it starts. */
static bool match(struct strings keys, struct text name, struct strings *below) {
    bool whole = false;
    below->count = 0;
    for (size_t i = 0; i < keys.count; i++) {
        if (!text_starts_with(text_of(keys.items[i]), name))
            continue;
        whole |= keys.items[i][name.length] == '\0';
        if (keys.items[i][name.length] == '.')
            below->items[below->count++] = keys.items[i] + name.length + 1;
    }
    return whole;
}

/* The elements of an array are all taken to be at the array's own path. */
void mask_write(struct buffer *out, struct strings keys, struct value object) {
    struct strings below = {xcalloc(keys.count, sizeof(const char *)), 0};
    struct buffer spare = {0};
    struct value key, value;
    const size_t start = out->length;
    buffer_append_byte(out, object.json[0]);
    for (struct walk walk = walk_start(object); walk_next(&walk, &key, &value);) {
        buffer_append(out, ",", out->length > start + 1);
        const bool has_key = key.kind != VALUE_MISSING;
        if (has_key) {
            buffer_append_text(out, value_span(key));
            buffer_append_byte(out, ':');
        }
        if (has_key && match(keys, string_content(key, &spare), &below))
            buffer_append_text(out, TEXT("\"***\""));
        else if (value_is_container(value) && (!has_key || below.count > 0))
            mask_write(out, has_key ? below : keys, value);
        else
            value_write(out, value);
    }
    buffer_append_byte(out, object.json[object.length - 1]);
    buffer_free(&spare);
    free(below.items);
}
