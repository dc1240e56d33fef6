/* Many small allocations that end together. A zeroed arena is an empty one. */
#ifndef LIBCOMMON_BASE_ARENA_H
#define LIBCOMMON_BASE_ARENA_H

#include "libcommon/base/text.h"

struct arena {
    struct arena_chunk *chunks; /* Newest first. */
    struct arena_cleanup *cleanups;
    size_t used; /* Of the newest chunk. */
};

void *arena_alloc(struct arena *arena, size_t size) __attribute__((returns_nonnull)); /* Zeroed. */
struct text arena_copy(struct arena *arena, struct text text); /* A NUL follows the copy. */
struct text arena_printf(struct arena *arena, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Returns `array`, or a roomier copy, with a zeroed element at index `count`. The array must have
 * been built by this function alone, starting from NULL. */
void *arena_extend(struct arena *arena, void *array, size_t count, size_t element_size)
    __attribute__((returns_nonnull));

/* Adds a zeroed element to an array in the arena, and yields a pointer to it. */
#define ARENA_PUSH(arena, array, count)                                                            \
    ((array) = arena_extend(arena, (void *)(array), count, sizeof(__typeof__(*(array)))),          \
     &(array)[(count)++])

/* Has release(object) called when the arena is freed, the newest first. */
void arena_defer(struct arena *arena, void (*release)(void *object), void *object);

/* Ends every allocation, but keeps a small chunk so that steady use never calls malloc. */
void arena_reset(struct arena *arena);
void arena_free(struct arena *arena);

#endif
