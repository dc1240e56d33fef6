/* Allocation that never returns NULL. */
#ifndef LIBCOMMON_BASE_ALLOC_H
#define LIBCOMMON_BASE_ALLOC_H

#include <setjmp.h>
#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define UNUSED __attribute__((unused)) /* For a parameter that only its signature demands. */
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

void *xmalloc(size_t size) __attribute__((malloc, returns_nonnull));
void *xcalloc(size_t count, size_t size) __attribute__((malloc, returns_nonnull));
void *xreallocarray(void *old, size_t count, size_t size) __attribute__((returns_nonnull));
void *xmemdup(const void *bytes, size_t size) __attribute__((malloc, returns_nonnull));

/* Returns `array`, moved if need be, with room for `needed` elements; new ones are not cleared. */
void *xgrow(void *array, size_t *capacity, size_t needed, size_t element_size)
    __attribute__((returns_nonnull));

/* Running out of memory ends the process, unless this thread has named a place to jump to: that is
 * how a library turns it into an error at its boundary. Returns the place named before. */
jmp_buf *on_out_of_memory(jmp_buf *recovery);
_Noreturn void out_of_memory(void);

#endif
