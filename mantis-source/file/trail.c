#include "mantis-source/file/trail.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "libcommon/base/alloc.h"
#include "libcommon/cli/report.h"
#include "libcommon/json/walk.h"
#include "libcommon/net/form.h"

enum { READ_SIZE = 256 << 10 };

bool identity_is_at(struct identity identity, const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && status.st_dev == identity.device &&
           status.st_ino == identity.inode;
}

static void set_string(char **place, const char *string) {
    char *copy = xmemdup(string, strlen(string) + 1);
    free(*place);
    *place = copy;
}

void trail_init(struct trail *trail, struct identity identity, const char *path) {
    *trail = (struct trail){identity, .fd = -1};
    set_string(&trail->path, path);
    set_string(&trail->name, path);
}

void trail_rename(struct trail *trail, const char *path) {
    set_string(&trail->path, path);
}

void trail_close(struct trail *trail) {
    if (trail->fd >= 0)
        close(trail->fd);
    trail->fd = -1;
    document_close(&trail->document);
}

void trail_free(struct trail *trail) {
    trail_close(trail);
    free(trail->path);
    free(trail->name);
    buffer_free(&trail->mark);
}

bool trail_load(struct trail *trail, struct value mark) {
    struct arena arena = {0};
    struct identity identity = {0};
    const bool is_of_shelf = !value_is_null(json_get(mark, "digest"));
    const char *path = json_get_string(mark, "path", &arena),
               *name = is_of_shelf ? path : json_get_string(mark, "name", &arena);
    const bool sound = path && name && fingerprint_read(mark, &(struct fingerprint){0}) &&
                       (is_of_shelf || (json_get_natural(mark, "device", &identity.device) &&
                                        json_get_natural(mark, "inode", &identity.inode)));
    if (sound) {
        trail_init(trail, identity, form_decode(&arena, text_of(name)));
        trail_rename(trail, form_decode(&arena, text_of(path)));
        buffer_append_text(&trail->mark, value_span(mark));
        struct stat status; /* A device may get another number each time that it is mounted. */
        if (stat(trail->path, &status) == 0 && status.st_ino == identity.inode)
            trail->identity.device = status.st_dev;
    }
    arena_free(&arena);
    return sound;
}

bool trail_mark_fits(const struct trail *trail, const char *path) {
    struct fingerprint print;
    const int fd = file_open_input(path, &(struct error){0});
    if (fd < 0)
        return false;
    const bool fits = fingerprint_read(value_of_json(buffer_text(&trail->mark)), &print) &&
                      fingerprint_fits(print, fd);
    close(fd);
    return fits;
}

/* A path need not be UTF-8, so it is escaped as in a URL. */
void trail_update_mark(struct trail *trail) {
    struct buffer *mark = &trail->mark;
    const struct fingerprint *print = &trail->print;
    const bool settled =
        trail->settled || (trail->offset == print->length && document_is_settled(&trail->document));
    mark->length = 0;
    buffer_printf(mark, "{\"path\":\"");
    form_encode(mark, text_of(trail->path), "/");
    buffer_printf(mark, "\",\"name\":\"");
    form_encode(mark, text_of(trail->name), "/");
    buffer_printf(mark, "\",\"device\":%" PRIu64 ",\"inode\":%" PRIu64 ",", trail->identity.device,
                  trail->identity.inode);
    fingerprint_write(*print, mark);
    buffer_printf(mark, ",\"settled\":%s,", settled ? "true" : "false");
    if (trail->refused)
        buffer_append_text(mark, TEXT("\"refused\":true,"));
    place_write(decoder_place(trail->document.decoder), mark);
    buffer_append_byte(mark, '}');
}

static void start_afresh(struct trail *trail) {
    document_close(&trail->document);
    trail->document = document_open(&trail->outlet->decoding, trail->name);
    trail->offset = 0;
    trail->print = (struct fingerprint){0};
    trail->in_hole = !trail->document.unpacker;
    trail->settled = trail->refused = trail->has_warned = false;
}

/* As app.log.1 and app-20240131.log are of app.log, and app.log.1.gz, which is a copy, is not. */
static bool is_rotation_of(const char *name, const char *path) {
    const struct format_options none = {0};
    const char *base = basename(name);
    return text_starts_with(text_of(basename(path)),
                            text_between(base, strchrnul(base + (*base == '.'), '.'))) &&
           layout_of_file(&none, name).compression == layout_of_file(&none, path).compression;
}

/* Until some of a file has been read, only its name tells it from another that has its inode. */
static bool is_the_same_file(const struct trail *trail, const char *path) {
    return trail->print.length > 0 ? fingerprint_fits(trail->print, trail->fd)
                                   : is_rotation_of(trail->name, path);
}

static int go_to_mark(struct trail *trail, const char *path, struct error *err) {
    const struct value mark =
        trail->mark.length > 0 ? value_of_json(buffer_text(&trail->mark)) : MISSING_VALUE;
    if (trail->mark.length > 0)
        fingerprint_read(mark, &trail->print);
    if (!is_the_same_file(trail, path)) {
        set_string(&trail->name, trail->path);
        start_afresh(trail);
        return TRAIL_CHANGED;
    }
    if (trail->mark.length == 0)
        return 0;
    const int64_t offset = document_resume(&trail->document, mark, err);
    trail->offset = (uint64_t)offset;
    trail->in_hole &= offset == 0;
    trail->settled = json_get(mark, "settled").kind == VALUE_TRUE;
    trail->refused = json_get(mark, "refused").kind == VALUE_TRUE;
    return offset < 0 ? -1 : 0;
}

int trail_open(struct trail *trail, const char *path, struct outlet *outlet, struct error *err) {
    struct stat status;
    trail->outlet = outlet;
    if ((trail->fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC)) < 0)
        return errno == ENOENT ? TRAIL_GONE : error_set_errno(err, "%s", path);
    if (fstat(trail->fd, &status) < 0 || status.st_ino != trail->identity.inode) {
        trail_close(trail);
        return TRAIL_GONE;
    }
    start_afresh(trail);
    return go_to_mark(trail, path, err);
}

static void note_truncation(struct trail *trail) {
    report("%s has been truncated; reading it again from the start", trail->path);
    decoder_abandon(trail->document.decoder, "the file was truncated before this record was whole");
    start_afresh(trail);
}

int64_t trail_look(struct trail *trail, struct error *err) {
    struct stat status;
    if (fstat(trail->fd, &status) < 0)
        return error_set_errno(err, "cannot read %s", trail->path);
    const uint64_t size = (uint64_t)status.st_size;
    const bool touched =
        size != trail->print.length || !stamp_equals(stamp_of(&status), trail->stamp);
    trail->stamp = stamp_of(&status);
    trail->modified = status.st_mtim;
    if (touched && !fingerprint_fits(trail->print, trail->fd))
        note_truncation(trail);
    trail->settled &= size == trail->print.length;
    return trail->settled || trail->refused || size < trail->offset
               ? 0
               : (int64_t)(size - trail->offset);
}

/* A writer that does not append goes on at its old place after a truncation, and leaves NULs. */
static struct text without_hole(struct trail *trail, struct text bytes) {
    while (bytes.length > 0 && *bytes.data == '\0')
        bytes = text_from(bytes, 1);
    const off_t data = bytes.length == 0 ? lseek(trail->fd, (off_t)trail->offset, SEEK_DATA) : -1;
    trail->offset = data > 0 ? (uint64_t)data : trail->offset;
    trail->in_hole = bytes.length == 0;
    document_start_at(&trail->document, trail->offset - bytes.length);
    return bytes;
}

int64_t trail_read(struct trail *trail, struct buffer *room, struct error *err) {
    const ssize_t count =
        pread(trail->fd, buffer_reserve(room, READ_SIZE), READ_SIZE, (off_t)trail->offset);
    if (count < 0)
        return error_set_errno(err, "cannot read %s", trail->path);
    if (!fingerprint_fits(trail->print, trail->fd)) {
        note_truncation(trail);
        return 0;
    }
    struct text bytes = {room->data, (size_t)count};
    trail->offset += bytes.length;
    bytes = trail->in_hole ? without_hole(trail, bytes) : bytes;
    if (trail->offset > trail->print.length)
        trail->print = fingerprint_of(trail->fd, trail->offset);
    trail->outlet->run->counters.bytes_in += count;
    trail->refused = document_feed(&trail->document, bytes, err) < 0;
    return trail->refused ? -1 : count;
}

int64_t trail_is_stuck_for(struct trail *trail, int64_t now) {
    const struct decoder *decoder = trail->document.decoder;
    if (!decoder_awaits_quote(decoder) || decoder_place(decoder).offset != trail->awaited_offset ||
        trail->awaited_since == 0) {
        trail->awaited_offset = decoder_place(decoder).offset;
        trail->awaited_since = now;
        trail->has_warned = false;
    }
    return now - trail->awaited_since;
}

bool trail_warn_of_open_quote(struct trail *trail) {
    const struct decoder *decoder = trail->document.decoder;
    if (!decoder_awaits_quote(decoder))
        return false;
    if (!trail->has_warned)
        report("%s: line %" PRIu64 " leaves a quote open, so the lines after it wait for another "
               "quote, or until there are more of them than --max-event allows",
               trail->path, decoder_place(decoder).line + 1);
    return trail->has_warned = true;
}
