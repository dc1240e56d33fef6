#include "libcommon/event/fields.h"

#include "libcommon/json/string.h"

/* Most lookups are for keys that nobody wants, and a sparse table turns those away at once. */
enum { FIRST_SLOT_BITS = 8, SLOTS_PER_FIELD = 8 };

static void enter(struct fields *fields, uint32_t number) {
    uint32_t *slot = fields_slot(fields, fields->list[number].name);
    fields->list[number].namesake = *slot;
    *slot = number;
}

static size_t slot_count(const struct fields *fields) {
    return (size_t)1 << (64 - fields->slot_shift);
}

static void make_slots(struct fields *fields, uint32_t shift) {
    fields->slot_shift = shift;
    const size_t with_overflow = 2 * slot_count(fields); /* A search need never wrap round. */
    fields->slots = arena_alloc(fields->arena, with_overflow * sizeof *fields->slots);
    for (uint32_t number = 1; number < fields->count; number++)
        enter(fields, number);
}

static void widen_sieves(struct fields *fields, struct text name) {
    char start[2] = {'"', '"'};
    memcpy(start, name.data, name.length < 2 ? name.length : 2);
    fields->initials[start[0] & 0x0F] = 1;
    fields->pairs[name_pair(start)] = 1;
    if (name.length == 0) /* What follows "" is not known. */
        memset(fields->pairs, 1, NAME_PAIRS);
}

struct fields *fields_new(struct arena *arena) {
    struct fields *fields = arena_alloc(arena, sizeof *fields);
    fields->arena = arena;
    fields->pairs = arena_alloc(arena, NAME_PAIRS);
    ARENA_PUSH(arena, fields->list, fields->count)->first_child = NO_FIELD;
    make_slots(fields, 64 - FIRST_SLOT_BITS);
    return fields;
}

uint32_t fields_find(const struct fields *fields, uint32_t parent, struct text name) {
    uint32_t number = *fields_slot(fields, name);
    while (number && fields->list[number].parent != parent)
        number = fields->list[number].namesake;
    return number ? number : NO_FIELD;
}

uint32_t fields_find_key(const struct fields *fields, uint32_t parent, struct value key,
                         struct buffer *spare) {
    if (parent == NO_FIELD || !fields_has_children(fields, parent))
        return NO_FIELD;
    if (!string_has_escapes(key))
        return fields_find(fields, parent, string_body(key));
    string_content(key, spare);
    buffer_reserve(spare, sizeof(uint64_t));
    return fields_find(fields, parent, buffer_text(spare));
}

uint32_t fields_add(struct fields *fields, uint32_t parent, struct text name) {
    char *padded = arena_alloc(fields->arena, name.length + sizeof(uint64_t));
    name.data = memcpy(padded, name.data, name.length);
    const uint32_t known = fields_find(fields, parent, name);
    if (known != NO_FIELD)
        return known;

    if (fields->count > slot_count(fields) / SLOTS_PER_FIELD)
        make_slots(fields, fields->slot_shift - 1);
    const uint32_t number = fields->count, sibling = fields->list[parent].first_child;
    *ARENA_PUSH(fields->arena, fields->list, fields->count) = (struct field){
        name, name_word(name, false), name_word(name, true), parent, NO_FIELD, sibling, 0};
    fields->list[parent].first_child = number;
    widen_sieves(fields, name);
    enter(fields, number);
    return number;
}

void fields_forget_below(const struct fields *fields, uint32_t field, struct value *values) {
    for (uint32_t child = fields->list[field].first_child; child != NO_FIELD;
         child = fields->list[child].next_sibling) {
        if (values[child].kind != VALUE_MISSING)
            fields_forget_below(fields, child, values);
        values[child] = MISSING_VALUE;
    }
}
