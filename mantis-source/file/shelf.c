#include "mantis-source/file/shelf.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "libcommon/base/table.h"
#include "libcommon/cli/report.h"
#include "libcommon/format/document.h"
#include "libcommon/io/stamp.h"
#include "libcommon/json/string.h"
#include "libcommon/json/walk.h"
#include "libcommon/net/form.h"

enum { CHECK_AT_ONCE = 4 << 20 };

void volume_note_place(struct volume *volume, struct decoder_place place) {
    volume->preamble.length = 0;
    buffer_append_text(&volume->preamble, place.preamble);
    volume->place = place;
    volume->place.preamble = buffer_text(&volume->preamble);
}

void shelf_tell_lane(const struct shelf *shelf, const struct volume *volume,
                     enum control_kind kind) {
    if (shelf->count > 1)
        errand_tell_lane(shelf->errand, &shelf->errand->writer.pending, kind,
                         volume - shelf->volumes);
}

/* Marks. They are of a kind with those of trail.c, so that --follow can take over. */

static void write_mark(const struct volume *volume, struct buffer *out) {
    buffer_append_text(out, TEXT("{\"path\":\""));
    form_encode(out, text_of(volume->path), "/");
    buffer_append_byte(out, '"');
    if (volume->is_ours) {
        buffer_append_byte(out, ',');
        fingerprint_write(volume->print, out);
        buffer_printf(out,
                      ",\"changed\":%" PRIu64 ",\"digested\":%" PRIu64 ",\"digest\":%" PRIu64
                      ",\"settled\":%s,",
                      volume->changed_ns, volume->digest.length, volume->digest.hash,
                      volume->is_finished ? "true" : "false");
        place_write(volume->place, out);
    }
    buffer_append_byte(out, '}');
}

static bool read_mark(struct volume *volume, struct value mark) {
    struct buffer spare = {0};
    struct decoder_place place;
    volume->is_finished = json_get(mark, "settled").kind == VALUE_TRUE;
    volume->is_ours = fingerprint_read(mark, &volume->print) &&
                      json_get_natural(mark, "changed", &volume->changed_ns) &&
                      json_get_natural(mark, "digested", &volume->digest.length) &&
                      json_get_natural(mark, "digest", &volume->digest.hash) &&
                      volume->digest.length <= volume->print.length &&
                      place_read(mark, &place, &spare);
    if (volume->is_ours)
        volume_note_place(volume, place);
    buffer_free(&spare);
    return volume->is_ours;
}

void shelf_save(struct shelf *shelf) {
    if (!writer_flush(&shelf->errand->writer) || shelf->errand->run->halted)
        return;
    struct buffer position = {0};
    buffer_append_byte(&position, '[');
    for (size_t i = 0; i < shelf->count; i++) {
        buffer_append(&position, ",", i > 0);
        write_mark(&shelf->volumes[i], &position);
    }
    buffer_append_byte(&position, ']');
    bookmark_save(&shelf->bookmark, buffer_text(&position));
    buffer_free(&position);
}

/* Starting afresh */

static int open_file(const char *path, struct stat *status, struct error *err) {
    const int fd = file_open_input(path, err);
    if (fd < 0 || (fstat(fd, status) == 0 && S_ISREG(status->st_mode)))
        return fd;
    close(fd);
    errno = EINVAL;
    return error_set(err, "%s is not a regular file", path);
}

static void start_afresh(struct volume *volume, int fd, const struct stat *status) {
    buffer_free(&volume->preamble);
    *volume =
        (struct volume){volume->path, true, fingerprint_of(fd, (uint64_t)status->st_size),
                        .changed_ns = stamp_of(status).changed_ns, .place.preamble = TEXT("")};
}

int shelf_take_down(struct shelf *shelf, struct volume *volume) {
    struct stat status;
    struct error err;
    const int fd = open_file(volume->path, &status, &err);
    if (fd < 0)
        run_fail(shelf->errand->run, &err);
    else if (volume->digest.length == 0)
        start_afresh(volume, fd, &status);
    return fd;
}

static void add_volume(struct shelf *shelf, const char *path) {
    *ARENA_PUSH(&shelf->arena, shelf->volumes, shelf->count) = (struct volume){.path = path};
}

static void stock(struct shelf *shelf, struct strings paths) {
    for (size_t i = 0; i < paths.count; i++) {
        add_volume(shelf, paths.items[i]);
        const int fd =
            errand_has_share_of(shelf->errand, i) ? shelf_take_down(shelf, &shelf->volumes[i]) : -1;
        if (fd >= 0)
            close(fd);
    }
}

/* Resuming */

/* Each position names every file, and has the marks of one worker's. */
static bool inherit(struct shelf *shelf, struct value position) {
    struct value none, mark;
    size_t index = 0;
    for (struct walk walk = walk_start(position); walk_next(&walk, &none, &mark); index++) {
        const struct value encoded = json_get(mark, "path");
        if (!value_is_string(encoded))
            return false;
        const char *path = form_decode(&shelf->arena, string_body(encoded));
        if (index == shelf->count)
            add_volume(shelf, path);
        if (strcmp(path, shelf->volumes[index].path) != 0 ||
            (errand_has_share_of(shelf->errand, index) && json_count(mark) > 1 &&
             !read_mark(&shelf->volumes[index], mark)))
            return false;
    }
    return true;
}

static bool was_followed(struct value position) {
    const struct value first = json_element(position, 0);
    return value_is_null(first) || !value_is_null(json_get(first, "inode"));
}

/* A run that had not been disturbed would not have seen them either. */
static void warn_of_newcomers(const struct shelf *shelf, struct strings paths) {
    struct table known = table_new(1);
    for (size_t i = 0; i < shelf->count; i++)
        if (!table_find(&known, text_of(shelf->volumes[i].path)))
            table_insert(&known, text_of(shelf->volumes[i].path));
    const char *first = NULL;
    size_t count = 0;
    for (size_t i = 0; i < paths.count; i++)
        if (!table_find(&known, text_of(paths.items[i])) && file_is_regular(paths.items[i]))
            first = count++ == 0 ? paths.items[i] : first;
    if (first)
        report("warning: %s%s was not there when the job began, and is not read; --follow reads "
               "files as they come",
               first, count > 1 ? ", among others," : "");
    table_free(&known);
}

static void resume(struct shelf *shelf, struct strings paths) {
    struct bookmark *bookmark = &shelf->bookmark;
    if (was_followed(bookmark_inherited(bookmark, 0))) {
        if (bookmark_may_forget(bookmark, "the checkpoint was taken with --follow",
                                "give that again", "read every file from its start"))
            stock(shelf, paths);
        return;
    }
    for (size_t i = 0; i < bookmark_count_inherited(bookmark); i++)
        if (!inherit(shelf, bookmark_inherited(bookmark, i)))
            bookmark_refuse(bookmark);
    if (errand_has_share_of(shelf->errand, 0))
        warn_of_newcomers(shelf, paths);
}

/* Seeing that nothing has changed */

/* It may take long, so it passes barriers. If it must stop, the file is still in doubt. */
static bool digest_differs(struct shelf *shelf, const struct volume *volume, int fd) {
    struct digest now = {0};
    for (const uint64_t length = volume->digest.length; now.length < length;) {
        if (run_must_stop(shelf->errand->run))
            return false;
        const uint64_t until = now.length + CHECK_AT_ONCE;
        digest_extend(&now, fd, length, until, TEXT(""));
        if (bookmark_is_due(&shelf->bookmark))
            shelf_save(shelf);
    }
    return now.hash != volume->digest.hash;
}

/* Says what has become of it, and what would mend that; or returns NULL if it is as it was. */
static const char *find_change(struct shelf *shelf, const struct volume *volume, int fd,
                               const struct stat *status, const char **remedy) {
    const uint64_t was = volume->print.length, size = (uint64_t)status->st_size;
    const bool fits = fingerprint_fits(volume->print, fd);
    if (size > was && fits)
        *remedy = "give --follow to read a file that grows";
    if (size != was)
        return arena_printf(&shelf->arena, "it has %s from %" PRIu64 " to %" PRIu64 " bytes",
                            size < was ? "shrunk" : "grown", was, size)
            .data;
    if (!fits ||
        (stamp_of(status).changed_ns != volume->changed_ns && digest_differs(shelf, volume, fd)))
        return "it has the same size, but other content";
    return NULL;
}

static bool may_forget(struct shelf *shelf, const struct volume *volume, const char *change,
                       const char *remedy, const char *loss) {
    struct error cause;
    error_set(&cause, "%s has changed since the checkpoint: %s", volume->path, change);
    return bookmark_may_forget(&shelf->bookmark, cause.message, remedy, loss);
}

static void check_content(struct shelf *shelf, struct volume *volume, int fd,
                          const struct stat *status) {
    const char *remedy = "put it back as it was";
    const char *change = find_change(shelf, volume, fd, status, &remedy);
    if (change && may_forget(shelf, volume, change, remedy, "read it again from its start")) {
        start_afresh(volume, fd, status);
        shelf_tell_lane(shelf, volume, CONTROL_EXPECT);
    } else if (!run_must_stop(shelf->errand->run)) {
        volume->changed_ns = stamp_of(status).changed_ns;
    }
}

static void check(struct shelf *shelf, struct volume *volume) {
    struct stat status;
    struct error err;
    const int fd = open_file(volume->path, &status, &err);
    if (fd >= 0) {
        check_content(shelf, volume, fd, &status);
        close(fd);
    } else if (errno != ENOENT) {
        run_fail(shelf->errand->run, &err);
    } else if (may_forget(shelf, volume, "it is missing", "put it back", "go on without it")) {
        volume->is_ours = false;
        shelf_tell_lane(shelf, volume, CONTROL_REST);
    }
}

/* No stage keeps its lanes in a checkpoint, so they are told of before anything else. */
void shelf_open(struct shelf *shelf, struct errand *errand, struct strings paths) {
    *shelf = (struct shelf){.errand = errand};
    bookmark_open(&shelf->bookmark, errand, NULL);
    const bool resumes = bookmark_count_inherited(&shelf->bookmark) > 0;
    (resumes ? resume : stock)(shelf, paths);
    for (size_t i = 0; i < shelf->count; i++)
        if (volume_is_to_be_read(&shelf->volumes[i]))
            shelf_tell_lane(shelf, &shelf->volumes[i], CONTROL_EXPECT);
    for (size_t i = 0; resumes && i < shelf->count && !run_must_stop(shelf->errand->run); i++)
        if (shelf->volumes[i].is_ours)
            check(shelf, &shelf->volumes[i]);
    shelf_save(shelf);
}

void shelf_close(struct shelf *shelf) {
    for (size_t i = 0; i < shelf->count; i++)
        buffer_free(&shelf->volumes[i].preamble);
    bookmark_close(&shelf->bookmark);
    arena_free(&shelf->arena);
}
