#include "libcommon/base/arena.h"

#include <assert.h>
#include <stdalign.h>
#include <stdlib.h>

#include "libcommon/base/alloc.h"
#include "libcommon/base/buffer.h"

enum { FIRST_CHUNK = 1 << 10, LARGEST_USUAL_CHUNK = 512 << 10 };

struct arena_chunk {
    struct arena_chunk *older;
    size_t size;
    alignas(max_align_t) char bytes[];
};

struct arena_cleanup {
    struct arena_cleanup *older;
    void (*release)(void *object);
    void *object;
};

static void add_chunk(struct arena *arena, size_t needed) {
    size_t size = arena->chunks ? 2 * arena->chunks->size : FIRST_CHUNK;
    if (size > LARGEST_USUAL_CHUNK)
        size = LARGEST_USUAL_CHUNK;
    if (size < needed)
        size = needed;
    struct arena_chunk *chunk = xmalloc(sizeof *chunk + size);
    chunk->older = arena->chunks;
    chunk->size = size;
    arena->chunks = chunk;
    arena->used = 0;
}

static char *take(struct arena *arena, size_t size, size_t alignment) {
    if (size > PTRDIFF_MAX) /* The sums below would wrap round. */
        out_of_memory();
    arena->used = (arena->used + alignment - 1) & ~(alignment - 1);
    if (!arena->chunks || arena->used + size > arena->chunks->size)
        add_chunk(arena, size);
    char *bytes = arena->chunks->bytes + arena->used;
    arena->used += size;
    return bytes;
}

void *arena_alloc(struct arena *arena, size_t size) {
    return memset(take(arena, size, alignof(max_align_t)), 0, size);
}

struct text arena_copy(struct arena *arena, struct text text) {
    char *copy = memcpy(take(arena, text.length + 1, 1), text.data, text.length);
    copy[text.length] = '\0';
    return (struct text){copy, text.length};
}

struct text arena_printf(struct arena *arena, const char *format, ...) {
    struct buffer formatted = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&formatted, format, arguments);
    va_end(arguments);
    const struct text copy = arena_copy(arena, buffer_text(&formatted));
    buffer_free(&formatted);
    return copy;
}

void *arena_extend(struct arena *arena, void *array, size_t count, size_t element_size) {
    const bool full = (count & (count - 1)) == 0; /* Capacities are the powers of two. */
    if (full) {
        size_t size;
        if (__builtin_mul_overflow(count ? 2 * count : 1, element_size, &size))
            out_of_memory();
        void *roomier = arena_alloc(arena, size);
        return count ? memcpy(roomier, array, count * element_size) : roomier;
    }
    memset((char *)array + count * element_size, 0, element_size);
    return array;
}

void arena_defer(struct arena *arena, void (*release)(void *object), void *object) {
    struct arena_cleanup *cleanup = arena_alloc(arena, sizeof *cleanup);
    *cleanup = (struct arena_cleanup){arena->cleanups, release, object};
    arena->cleanups = cleanup;
}

static void free_chunks(struct arena_chunk **chunks) {
    while (*chunks) {
        struct arena_chunk *older = (*chunks)->older;
        free(*chunks);
        *chunks = older;
    }
}

void arena_reset(struct arena *arena) {
    assert(!arena->cleanups);
    const bool keep_newest = arena->chunks && arena->chunks->size <= LARGEST_USUAL_CHUNK;
    free_chunks(keep_newest ? &arena->chunks->older : &arena->chunks);
    arena->used = 0;
}

void arena_free(struct arena *arena) {
    for (const struct arena_cleanup *cleanup = arena->cleanups; cleanup; cleanup = cleanup->older)
        cleanup->release(cleanup->object);
    free_chunks(&arena->chunks);
    *arena = (struct arena){0};
}
