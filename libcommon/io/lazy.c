#include "libcommon/io/lazy.h"

#include <dlfcn.h>
#include <errno.h>
#include <unistd.h>

#include "libcommon/cli/program.h"
#include "libcommon/cli/report.h"

lazy_function *lazy_find(const char *library, const char *name) {
    const int callers_errno = errno;
    void *handle = dlopen(library, RTLD_LAZY);
    void *function = handle ? dlsym(handle, name) : NULL;
    if (!function) {
        report("this needs %s: %s", library, dlerror());
        _exit(STATUS_FAILED);
    }
    errno = callers_errno;
    return (lazy_function *)function;
}
