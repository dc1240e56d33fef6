#include <glob.h>
#include <unistd.h>

#include "mantis-source/file/tracker.h"

bool is_pattern(const char *path) {
    return strpbrk(path, "*?[") && access(path, F_OK) < 0;
}

void pattern_expand(const char *path, struct arena *arena, struct strings *paths) {
    const size_t before = paths->count;
    glob_t found;
    if (is_pattern(path) && glob(path, GLOB_MARK, NULL, &found) == 0) {
        for (char *const *match = found.gl_pathv; *match; match++)
            if (text_end(text_of(*match))[-1] != '/')
                strings_add(arena, paths, arena_copy(arena, text_of(*match)).data);
        globfree(&found);
    }
    if (paths->count == before)
        strings_add(arena, paths, path);
}
