/* Loads a system library only when it is first called.
 *
 * libcurl, librdkafka and OpenSSL bring in some forty others. To load them all takes ten times as
 * long as the rest of a program's start, and megabytes of private memory, and most runs call none.
 * So scripts/lazy-stubs lists each function that we use, and this makes a stand-in for it. */
#ifndef LIBCOMMON_IO_LAZY_H
#define LIBCOMMON_IO_LAZY_H

#include <stdint.h>

/* On x86-64 and arm64 Linux, any function of up to eight integers or pointers can be called so. */
typedef intptr_t lazy_function(intptr_t first, ...);

lazy_function *lazy_find(const char *library, const char *name); /* Or else it ends the program. */

#define LAZY_PARAMETERS                                                                            \
    intptr_t a, intptr_t b, intptr_t c, intptr_t d, intptr_t e, intptr_t f, intptr_t g, intptr_t h

#define LAZY(library, name)                                                                        \
    intptr_t name(LAZY_PARAMETERS);                                                                \
    intptr_t name(LAZY_PARAMETERS) {                                                               \
        static lazy_function *_Atomic found;                                                       \
        if (!found)                                                                                \
            found = lazy_find(library, #name);                                                     \
        return found(a, b, c, d, e, f, g, h);                                                      \
    }

#endif
