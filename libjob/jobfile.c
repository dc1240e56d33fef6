#include "libjob/jobfile.h"

#include <inttypes.h>
#include <stdio.h>

#include "libcommon/base/utf8.h"
#include "libcommon/io/files.h"
#include "libjob/parameters.h"
#include "libjob/script.h"

enum { SHOWN_BEFORE = 60, SHOWN_AFTER = 40 }; /* Of a long line, round the place. */

uint32_t job_file_line_of(const struct job_file *file, const char *at) {
    return 1 + (uint32_t)text_count(text_between(file->text.data, at), '\n');
}

static struct text line_before(const struct job_file *file, const char *at) {
    const char *newline = memrchr(file->text.data, '\n', (size_t)(at - file->text.data));
    return text_between(newline ? newline + 1 : file->text.data, at);
}

uint32_t job_file_column_of(const struct job_file *file, const char *at) {
    return 1 + (uint32_t)utf8_count(line_before(file, at));
}

int job_file_refuse(const struct job_file *file, const char *at, struct error *err,
                    const char *format, ...) {
    char words[sizeof err->message / 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(words, sizeof words, format, arguments);
    va_end(arguments);
    struct text before = line_before(file, at);
    struct text after = text_between(at, strchrnul(at, '\n'));
    const size_t column = utf8_count(before), shown = column < SHOWN_BEFORE ? column : SHOWN_BEFORE;
    before = text_from(before, utf8_offset(before, column - shown));
    after.length = utf8_find_invalid(after) ? 0 : utf8_offset(after, SHOWN_AFTER);
    error_set(err, "%s:%" PRIu32 ":%zu: %s\n    %.*s%.*s\n    %*s^", file->path,
              job_file_line_of(file, at), column + 1, words, TEXT_FORMAT(before),
              TEXT_FORMAT(after), (int)shown, "");
    for (char *tab = err->message; (tab = strchr(tab, '\t'));)
        *tab = ' ';
    return -1;
}

const struct parameter *job_file_parameter(const struct job_file *file, const char *name) {
    for (size_t i = 0; i < file->parameter_count; i++)
        if (strcmp(file->parameters[i].name, name) == 0)
            return &file->parameters[i];
    return NULL;
}

static struct text tidy_copy(struct text text, struct arena *arena) {
    text = text_from(text, text_starts_with(text, UTF8_BOM) ? UTF8_BOM.length : 0);
    char *copy = arena_alloc(arena, text.length + 1), *to = copy;
    for (const char *at = text.data; at < text_end(text); at++)
        if (*at != '\r' || at + 1 == text_end(text) || at[1] != '\n')
            *to++ = *at;
    return text_between(copy, to);
}

int job_file_parse(struct job_file *file, const char *path, struct text text, struct arena *arena,
                   struct error *err) {
    if (text.length > LONGEST_JOB_FILE)
        return error_set(err, "%s: a job file can be at most 1 MiB", path);
    *file = (struct job_file){arena,
                              path,
                              tidy_copy(text, arena),
                              .sla = {OPTION_UNSET, OPTION_UNSET},
                              .runtime_limit_ms = OPTION_UNSET,
                              .transient_ms = OPTION_UNSET,
                              .checkpoint_ms = OPTION_UNSET};
    if (memchr(text.data, '\0', text.length))
        return error_set(err, "%s is not text, or is UTF-16; a job file is a shell script in UTF-8",
                         path);
    const char *invalid = utf8_find_invalid(file->text);
    if (invalid)
        return job_file_refuse(file, invalid, err, "this is not UTF-8; save the file as that");
    if (script_read(file, err) < 0 || directives_check(file, err) < 0)
        return -1;
    return parameters_check_uses(file, err);
}

int job_file_load(struct job_file *file, const char *path, struct arena *arena, struct error *err) {
    struct buffer text = {0};
    int status = file_read_start(path, LONGEST_JOB_FILE + 1, &text, err);
    if (status == 0)
        status = job_file_parse(file, path, buffer_text(&text), arena, err);
    buffer_free(&text);
    return status;
}
