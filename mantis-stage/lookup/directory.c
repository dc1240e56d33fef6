/* A row is its key, then a column's number and a value for each field, then 0. Numbers take seven
 * bits to a byte, and each text follows its length. */
#include "mantis-stage/lookup/directory.h"

#include <stdlib.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "libcommon/base/alloc.h"
#include "libcommon/base/random.h"
#include "libcommon/json/string.h"

enum { BYTES_FOR_A_COLUMN = 160 }; /* About what its entries take, apart from its name. */

static void put_number(struct buffer *out, size_t number) {
    for (; number >= 0x80; number >>= 7)
        buffer_append_byte(out, (char)(number | 0x80));
    buffer_append_byte(out, (char)number);
}

static void put_text(struct buffer *out, struct text text) {
    put_number(out, text.length);
    buffer_append_text(out, text);
}

static size_t take_number(const char **at) {
    size_t number = 0;
    for (uint32_t shift = 0;; shift += 7) {
        const uint8_t byte = (uint8_t) * (*at)++;
        number |= (size_t)(byte & 0x7F) << shift;
        if (byte < 0x80)
            return number;
    }
}

static struct text take_text(const char **at) {
    const size_t length = take_number(at);
    *at += length;
    return (struct text){*at - length, length};
}

struct directory directory_new(void) {
    return (struct directory){.headings = table_new(sizeof(size_t)), .seed = random_seed()};
}

void directory_free(struct directory *directory) {
    buffer_free(&directory->rows);
    buffer_free(&directory->spare);
    table_free(&directory->headings);
    arena_free(&directory->arena);
    free(directory->slots);
    *directory = directory_new();
}

void directory_start_row(struct directory *directory, struct text key) {
    put_text(&directory->rows, key);
}

static size_t column_named(struct directory *directory, struct text name) {
    size_t *number = table_find(&directory->headings, name), count = directory->headings.count;
    if (number)
        return *number;
    *ARENA_PUSH(&directory->arena, directory->labels, count) = string_new(&directory->arena, name);
    directory->heading_bytes += BYTES_FOR_A_COLUMN + 2 * name.length;
    return *(size_t *)table_insert(&directory->headings, name) = count;
}

void directory_add_field(struct directory *directory, struct text name, struct value value) {
    put_number(&directory->rows, column_named(directory, name));
    directory->spare.length = 0;
    value_write(&directory->spare, value);
    put_text(&directory->rows, buffer_text(&directory->spare));
}

void directory_end_row(struct directory *directory) {
    put_number(&directory->rows, 0);
    directory->row_count++;
}

/* A small table can afford to be sparse, and is quicker for it. */
static size_t slots_for(size_t row_count) {
    return row_count + row_count * 3 / 4 + 1 + 8 * (row_count < 512 ? row_count : 512);
}

size_t directory_size(const struct directory *directory) {
    return directory->rows.length + directory->heading_bytes +
           slots_for(directory->row_count) * sizeof *directory->slots;
}

static struct text key_at(const struct directory *directory, uint32_t slot) {
    const char *row = directory->rows.data + slot - 1;
    return take_text(&row);
}

static bool has_only_digits(struct text text) {
    while (text.length > 0 && is_digit(*text.data))
        text = text_from(text, 1);
    return text.length == 0;
}

/* Of a decimal: 2.50 is 2.5, and 1.0 is 1. */
static struct text without_zeros(struct text part) {
    const char *point =
        part.length > 0 && text_end(part)[-1] == '0' ? memchr(part.data, '.', part.length) : NULL;
    if (!point || !has_only_digits(text_between(point + 1, text_end(part))))
        return part;
    while (text_end(part)[-1] == '0')
        part.length--;
    part.length -= text_end(part) == point + 1;
    return part;
}

static struct text take_part(struct text *key) {
    const char *end = memchr(key->data, KEY_SEPARATOR, key->length);
    const struct text part = end ? text_between(key->data, end) : *key;
    *key = text_from(*key, part.length + (end != NULL));
    return without_zeros(part);
}

static bool are_equal_as_numbers(struct text a, struct text b) {
    while (a.length > 0 || b.length > 0)
        if (!text_equals(take_part(&a), take_part(&b)))
            return false;
    return true;
}

/* Keys that are equal as numbers start their search at the same slot. */
static size_t first_slot(const struct directory *directory, struct text key) {
    uint64_t hash = directory->seed;
    while (key.length > 0) {
        const struct text part = take_part(&key);
        hash = XXH3_64bits_withSeed(part.data, part.length, hash);
    }
    return (hash >> 32) * directory->slot_count >> 32;
}

/* The slot that holds a key, or the free one where it belongs. */
static uint32_t *slot_of(const struct directory *directory, struct text key,
                         bool (*are_equal)(struct text a, struct text b)) {
    size_t at = first_slot(directory, key);
    while (directory->slots[at] && !are_equal(key_at(directory, directory->slots[at]), key))
        at = at + 1 < directory->slot_count ? at + 1 : 0;
    return &directory->slots[at];
}

size_t directory_seal(struct directory *directory, struct text *repeated) {
    const struct text rows = buffer_text(&directory->rows);
    size_t losers = 0;
    directory->slot_count = slots_for(directory->row_count);
    directory->slots = xcalloc(directory->slot_count, sizeof *directory->slots);
    for (const char *at = rows.data; at < text_end(rows);) {
        const uint32_t start = (uint32_t)(at - rows.data);
        const struct text key = take_text(&at);
        uint32_t *slot = slot_of(directory, key, text_equals);
        if (*slot && losers++ == 0)
            *repeated = key;
        *slot = start + 1;
        while (take_number(&at) != 0)
            take_text(&at);
    }
    return losers;
}

bool directory_find(const struct directory *directory, struct text key, bool has_number,
                    struct buffer *out) {
    uint32_t slot = *slot_of(directory, key, text_equals);
    if (!slot && has_number)
        slot = *slot_of(directory, key, are_equal_as_numbers);
    if (!slot)
        return false;
    const char *at = text_end(key_at(directory, slot));
    buffer_append_byte(out, '{');
    for (size_t column, written = 0; (column = take_number(&at)) != 0; written++) {
        buffer_append(out, ",", written > 0);
        buffer_append_text(out, value_span(directory->labels[column - 1]));
        buffer_append_byte(out, ':');
        buffer_append_text(out, take_text(&at));
    }
    buffer_append_byte(out, '}');
    return true;
}

struct text directory_first_key(const struct directory *directory) {
    return key_at(directory, 1);
}

void directory_extend_key(struct buffer *key, struct value value, bool is_first) {
    if (is_first)
        key->length = 0;
    else
        buffer_append_byte(key, KEY_SEPARATOR);
    if (value_is_string(value))
        string_append_content(key, value);
    else
        value_write(key, value);
}
