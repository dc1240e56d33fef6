#include "libcommon/base/alloc.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static _Thread_local jmp_buf *recovery_point;

jmp_buf *on_out_of_memory(jmp_buf *recovery) {
    jmp_buf *before = recovery_point;
    recovery_point = recovery;
    return before;
}

void out_of_memory(void) {
    if (recovery_point)
        longjmp(*recovery_point, 1);
    fprintf(stderr, "%s: out of memory\n", program_invocation_short_name);
    _Exit(EXIT_FAILURE);
}

static void *checked(void *memory) {
    if (!memory)
        out_of_memory();
    return memory;
}

void *xmalloc(size_t size) {
    return checked(malloc(size ? size : 1));
}

void *xcalloc(size_t count, size_t size) {
    return checked(calloc(count ? count : 1, size ? size : 1));
}

void *xreallocarray(void *old, size_t count, size_t size) {
    return checked(reallocarray(old, count ? count : 1, size ? size : 1));
}

void *xmemdup(const void *bytes, size_t size) {
    return memcpy(xmalloc(size), bytes, size);
}

void *xgrow(void *array, size_t *capacity, size_t needed, size_t element_size) {
    if (array && needed <= *capacity)
        return array;
    const size_t doubled = 2 * *capacity;
    const size_t wanted = needed > doubled ? needed : doubled;
    array = xreallocarray(array, wanted, element_size);
    *capacity = wanted;
    return array;
}
