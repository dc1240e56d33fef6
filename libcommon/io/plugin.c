#include "libcommon/io/plugin.h"

#include <dlfcn.h>

#include "libcommon/base/buffer.h"

const void *plugin_find(const char *user, const char *argument, struct error *err) {
    const char *colon = strrchr(argument, ':');
    if (!colon || colon == argument || !colon[1]) {
        error_set(err, "%s takes LIBRARY.so:NAME, not \"%s\"", user, argument);
        return NULL;
    }
    const struct text file = text_between(argument, colon);
    const bool has_folder = memchr(file.data, '/', file.length); /* Else dlopen() would search. */
    struct buffer path = {0};
    buffer_printf(&path, "%s%.*s", has_folder ? "" : "./", TEXT_FORMAT(file));
    void *library = dlopen(path.data, RTLD_NOW);
    buffer_free(&path);
    const void *found = library ? dlsym(library, colon + 1) : NULL;
    if (!found)
        error_set(err, "%s: %s", user, dlerror());
    return found;
}
