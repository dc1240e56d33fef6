#include "libcommon/base/random.h"

#include <stdatomic.h>
#include <sys/auxv.h>

#include "libcommon/base/text.h"

uint64_t random_seed(void) {
    static atomic_uint_fast64_t calls;
    /* The kernel hands every process 16 random bytes, so this needs no system call. The C library
     * guards its stack with them, hence the folding: neither half can be worked out from a seed. */
    const char *bytes = (const char *)getauxval(AT_RANDOM); // NOLINT(performance-no-int-to-ptr)
    return random_mix((random_mix(load_word(bytes)) ^ load_word(bytes + 8)) + ++calls);
}
