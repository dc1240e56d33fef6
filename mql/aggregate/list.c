#include "mql/aggregate/list.h"

#include <stdlib.h>

#include "libcommon/base/alloc.h"
#include "mql/aggregate/saving.h"

/* An entry is its arrival, its length, and then its JSON: as save_count() and save_text() write. */
enum { HEADER = 2 * sizeof(uint64_t) };

static struct text json_of(const char *entry) {
    return (struct text){entry + HEADER, load_word(entry + sizeof(uint64_t))};
}

const char *list_add(const struct aggregate *self, void *state, const struct value *input,
                     uint64_t arrival) {
    struct buffer *list = state;
    if (value_is_null(*input))
        return NULL;
    const size_t start = list->length;
    save_count(list, arrival);
    save_count(list, 0);
    if (value_is_borrowed(*input))
        buffer_append_text(list, value_span(*input)); /* Held events come out as they went in. */
    else
        value_write(list, *input);
    const uint64_t length = list->length - start - HEADER;
    memcpy(list->data + start + sizeof arrival, &length, sizeof length);

    const char *refusal = allowance_take(&self->budget->bytes, list->length - start);
    if (refusal)
        list->length = start;
    return refusal;
}

void list_merge(const struct aggregate *self, void *into, const void *from) {
    const struct text entries = buffer_text(from);
    buffer_append_text(into, entries);
    self->budget->bytes.used += (int64_t)entries.length;
}

static int by_arrival(const void *left, const void *right) {
    const uint64_t a = load_word(*(const char *const *)left),
                   b = load_word(*(const char *const *)right);
    return (a > b) - (a < b);
}

struct value list_result(const struct aggregate *self UNUSED, void *state, struct buffer *out) {
    const struct text all = buffer_text(state);
    size_t count = 0;
    for (const char *entry = all.data; entry < text_end(all); entry = text_end(json_of(entry)))
        count++;
    if (count == 0)
        return NULL_VALUE;
    /* Room is made first, so that nothing can fail while `entries` is held. */
    buffer_reserve(out, all.length - count * HEADER + count + 1);
    const char **entries = xreallocarray(NULL, count, sizeof *entries);
    for (size_t i = 0; i < count; i++)
        entries[i] = i == 0 ? all.data : text_end(json_of(entries[i - 1]));
    qsort(entries, count, sizeof *entries, by_arrival);
    for (size_t i = 0; i < count; i++) {
        buffer_append_byte(out, i == 0 ? '[' : ',');
        buffer_append_text(out, json_of(entries[i]));
    }
    buffer_append_byte(out, ']');
    free(entries);
    return value_of_json(buffer_text(out));
}

void list_release(const struct aggregate *self, void *state) {
    allowance_return(&self->budget->bytes, ((struct buffer *)state)->length);
    buffer_free(state);
}

void list_save(const void *state, struct buffer *out) {
    save_text(out, buffer_text(state));
}

bool list_restore(const struct aggregate *self, void *state, struct text *saved) {
    uint64_t size, arrival;
    if (!restore_count(saved, &size) || size > saved->length)
        return false;
    for (struct text entries = {saved->data, size}, json; entries.length > 0;)
        if (!restore_count(&entries, &arrival) || !restore_json(&entries, &json))
            return false;
    list_merge(self, state, &(struct buffer){(char *)saved->data, size, size});
    *saved = text_from(*saved, size);
    return true;
}

const struct aggregate_type list_type = {
    sizeof(struct buffer), .grows = true,           .add = list_add,   .merge = list_merge,
    .result = list_result, .release = list_release, .save = list_save, .restore = list_restore};
