/* The fields that a query names, as a tree of keys. Each has a number, which is its place in the
 * array of values that the scanner fills. */
#ifndef LIBCOMMON_EVENT_FIELDS_H
#define LIBCOMMON_EVENT_FIELDS_H

#include "libcommon/json/value.h"

#define NO_FIELD UINT32_MAX
enum { WHOLE_EVENT = 0 }; /* The root, and the parent of the top-level keys. */

struct field {
    struct text name;
    uint64_t head, tail; /* See name_word(). */
    uint32_t parent, first_child, next_sibling;
    uint32_t namesake; /* The next field of this name, under another parent, or 0. */
};

struct fields {
    struct field *list;
    uint32_t count;
    uint32_t *slots; /* A hash table from a name to a field that has it; 0 is a free slot. */
    uint32_t slot_shift;

    /* Two sieves that turn most keys away before any lookup: 1 where some name starts so. */
    uint8_t initials[16]; /* By the low four bits of the first byte. */
    uint8_t *pairs;       /* By name_pair(). */

    struct arena *arena;
};

struct fields *fields_new(struct arena *arena); /* It lasts as long as the arena. */

/* Returns the number of the key `name` within `parent`, adding it if it is new. */
uint32_t fields_add(struct fields *fields, uint32_t parent, struct text name);

/* Makes everything below a field missing again, since of duplicate keys the last wins whole. */
void fields_forget_below(const struct fields *fields, uint32_t field, struct value *values);

static inline bool fields_has_children(const struct fields *fields, uint32_t field) {
    return fields->list[field].first_child != NO_FIELD;
}

/* Up to eight bytes of a name. Its first and last eight are all there is of most names. */
static inline uint64_t name_word(struct text name, bool last) {
    static const uint64_t masks[] = {0,          0xFF,         0xFFFF,         0xFFFFFF,
                                     0xFFFFFFFF, 0xFFFFFFFFFF, 0xFFFFFFFFFFFF, 0xFFFFFFFFFFFFFF,
                                     UINT64_MAX};
    const size_t length = name.length < 8 ? name.length : 8;
    return load_word(name.data + (last ? name.length - length : 0)) & masks[length];
}

enum { NAME_PAIRS = 1024 };

/* A place in `pairs` for the two bytes that follow a key's opening quote. */
static inline size_t name_pair(const char *name) {
    return ((uint8_t)name[0] & 0x1FU) | ((uint8_t)name[1] & 0x1FU) << 5;
}

/* Compares what lies between the first and last eight bytes of two names of one length. */
static inline bool name_middles_equal(struct text a, struct text b) {
    for (size_t i = 8; i + 8 < a.length; i += 8)
        if (load_word(a.data + i) != load_word(b.data + i))
            return false;
    return true;
}

/* The slot that holds a name, or the free one where it belongs. Eight bytes at name.data must be
 * readable. */
static inline uint32_t *fields_slot(const struct fields *fields, struct text name) {
    const uint64_t head = name_word(name, false), tail = name_word(name, true);
    for (size_t i = (head + 2 * tail) * UINT64_C(0x9e3779b97f4a7c15) >> fields->slot_shift;; i++) {
        uint32_t *slot = &fields->slots[i];
        const struct field *field = &fields->list[*slot];
        if (*slot == 0 ||
            (field->head == head && field->tail == tail && field->name.length == name.length &&
             name_middles_equal(field->name, name)))
            return slot;
    }
}

/* Returns NO_FIELD if the key is not wanted. Eight bytes at name.data must be readable. */
uint32_t fields_find(const struct fields *fields, uint32_t parent, struct text name);

/* The same for a key as it stands in an event, where `parent` may be NO_FIELD. A key with escapes
 * is spelled out in `spare`. */
uint32_t fields_find_key(const struct fields *fields, uint32_t parent, struct value key,
                         struct buffer *spare);

#endif
