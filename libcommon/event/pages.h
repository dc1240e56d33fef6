/* Aligned zeros for large tables, which take up memory only where they are touched. */
#ifndef LIBCOMMON_EVENT_PAGES_H
#define LIBCOMMON_EVENT_PAGES_H

#include <sys/mman.h>

#include "libcommon/base/alloc.h"

static inline void *pages_new(size_t size) {
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        out_of_memory();
    madvise(pages, size, MADV_NOHUGEPAGE);
    return pages;
}

static inline void pages_free(void *pages, size_t size) {
    munmap(pages, size);
}

#endif
