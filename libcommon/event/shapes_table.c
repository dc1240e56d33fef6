/* A branch on the length of a skeleton cannot be predicted, so bones are read in long sweeps, of
 * which most lines need just one, and what lies past their end is masked. */
#include "libcommon/event/shapes_table.h"

#ifdef VECTOR_NAME

enum { SWEEP = 4 * sizeof(bits) };

#define EIGHT(x) x, x, x, x, x, x, x, x
static const uint64_t ones_then_zeros[2 * LONGEST_SWEEP / 8] = {
    EIGHT(UINT64_MAX), EIGHT(UINT64_MAX), EIGHT(UINT64_MAX), EIGHT(UINT64_MAX)};

/* Ones for as many bytes of a sweep as are `left`. */
VECTOR_INLINE const char *sweep_mask(size_t left) {
    return (const char *)ones_then_zeros + LONGEST_SWEEP - (left < SWEEP ? left : SWEEP);
}

VECTOR_INLINE bits load_bits(const char *bytes) {
    bits loaded;
    memcpy(&loaded, bytes, sizeof loaded);
    return loaded;
}

VECTOR_INLINE size_t hash_bones(struct text bones) {
    bits sum = {0};
    for (size_t at = 0; at < bones.length; at += SWEEP) {
        const char *mask = sweep_mask(bones.length - at);
#pragma GCC unroll 4
        for (size_t i = 0; i < SWEEP; i += sizeof(bits))
            sum = (sum << 5 | sum >> 59) + (load_bits(bones.data + at + i) & load_bits(mask + i));
    }
    return fold_lanes(sum) * UINT64_C(0x9e3779b97f4a7c15) >> (64 - SLOT_BITS);
}

/* Only the last byte of each is a LINE_END, so the lengths need no comparing. */
VECTOR_INLINE bool same_bones(struct text bones, const char *known) {
    for (size_t at = 0; at < bones.length; at += SWEEP) {
        const char *mask = sweep_mask(bones.length - at);
        bits differences = {0};
#pragma GCC unroll 4
        for (size_t i = 0; i < SWEEP; i += sizeof(bits))
            differences |=
                (load_bits(bones.data + at + i) ^ load_bits(known + at + i)) & load_bits(mask + i);
        if (any(differences))
            return false;
    }
    return true;
}

VECTOR_INLINE uint16_t *find_slot(struct shapes *shapes, struct text bones, size_t hash) {
    uint16_t *slot = &shapes->slots[hash];
    for (size_t probe = 0; probe < MOST_PROBES; probe++, slot++)
        if (*slot == NO_SHAPE || same_bones(bones, cell_at(shapes, *slot) + shapes->bones_offset))
            return slot;
    return NULL;
}

VECTOR uint16_t *shapes_slot(struct shapes *shapes, struct text bones) {
    return find_slot(shapes, bones, hash_bones(bones));
}

/* The query's own work drives shapes out of the cache, so those of all the lines are sent for at
 * once. Meanwhile `shape_of_line` holds the hashes. */
VECTOR_INLINE void fetch_shapes(struct shapes *shapes, size_t count) {
    for (size_t line = 0; line < count; line++) {
        const size_t hash = hash_bones(bones_of_line(&shapes->skeleton, line));
        shapes->shape_of_line[line] = (uint16_t)hash;
        __builtin_prefetch(&shapes->slots[hash]);
    }
    for (size_t line = 0; line < count; line++) {
        const size_t first = shapes->slots[shapes->shape_of_line[line]];
#pragma GCC unroll 5
        for (size_t cell = 0; cell <= LONGEST_SWEEP / CELL; cell++)
            __builtin_prefetch(cell_at(shapes, first + cell));
    }
}

VECTOR bool shapes_look_up(struct shapes *shapes, struct text chunk) {
    if (!skeleton_of_chunk(&shapes->skeleton, chunk))
        return false;
    const size_t count = shapes->skeleton.line_count;
    fetch_shapes(shapes, count);
    for (size_t line = 0; line < count; line++) {
        const uint16_t *slot =
            find_slot(shapes, bones_of_line(&shapes->skeleton, line), shapes->shape_of_line[line]);
        shapes->shape_of_line[line] = slot ? *slot : NO_SHAPE;
    }
    return true;
}

#endif
