/* Reads each file of a shelf from its place, and stops for barriers on the way. */
#include <unistd.h>

#include "libcommon/format/document.h"
#include "libcommon/io/sieve.h"
#include "mantis-source/file/shelf.h"
#include "mantis-source/file/tracker.h"

enum { READ_SIZE = 256 << 10 };

struct replay {
    struct shelf shelf;
    struct outlet outlet;
    struct buffer room;

    /* Of the file being read. */
    struct volume *volume;
    int fd;
    struct input input; /* It has a copy of the descriptor, since it closes that at the end. */
};

static uint64_t offset_of(const struct replay *self) {
    return (uint64_t)lseek(self->fd, 0, SEEK_CUR);
}

static void go_to(struct replay *self, uint64_t offset) {
    lseek(self->fd, (off_t)offset, SEEK_SET);
    self->outlet.run->total_bytes -= (int64_t)offset;
}

static void note_read(struct replay *self, uint64_t offset, struct text bytes) {
    digest_extend(&self->volume->digest, self->fd, self->volume->print.length, offset, bytes);
}

static void save(struct replay *self) {
    if (outlet_flush(&self->outlet))
        shelf_save(&self->shelf);
}

static void pass_any_barrier(struct replay *self, struct decoder_place place) {
    if (!bookmark_is_due(&self->shelf.bookmark))
        return;
    volume_note_place(self->volume, place);
    save(self);
}

/* These two return true at the end of the file. */

static bool sift(struct replay *self, struct decoder_place place) {
    struct errand *errand = self->shelf.errand;
    struct sieve sieve = sieve_new(&self->input, &errand->writer, errand->settings->event);
    sieve_start_after(&sieve, place.line, place.in_long_line);
    go_to(self, place.offset);
    while (sieve_read(&sieve)) {
        note_read(self, place.offset, block_as_read(&sieve.block));
        sieve_pass(&sieve);
        place = (struct decoder_place){offset_of(self) - sieve.reader.held.length, sieve.lines,
                                       TEXT(""), sieve.reader.in_long_line};
        pass_any_barrier(self, place);
    }
    volume_note_place(self->volume, place);
    sieve_free(&sieve);
    return self->input.fd < 0;
}

/* A few packed bytes can hold a great many events, so a barrier need not wait for them all. */
static int feed(struct replay *self, struct document *document, struct text bytes,
                struct error *err) {
    int status;
    do {
        if ((status = document_feed_some(document, &bytes, err)) >= 0)
            pass_any_barrier(self, decoder_place(document->decoder));
    } while (status > 0 && !run_must_stop(self->outlet.run));
    return status;
}

static bool decode_rest(struct replay *self, struct document *document) {
    struct error err;
    int status = 0;
    ssize_t count = -1;
    while (count != 0 && status == 0 && !run_must_stop(self->outlet.run)) {
        const uint64_t offset = offset_of(self);
        count = input_read(&self->input, buffer_reserve(&self->room, READ_SIZE), READ_SIZE);
        const struct text bytes = {self->room.data, count > 0 ? (size_t)count : 0};
        note_read(self, offset, bytes);
        status = count == 0 ? document_end(document, &err) : feed(self, document, bytes, &err);
    }
    if (status < 0)
        run_fail(self->outlet.run, &err);
    return count == 0;
}

static bool decode(struct replay *self, struct decoder_place place) {
    struct document document = document_open(&self->outlet.decoding, self->volume->path);
    struct error err;
    const int64_t offset = document_go_to(&document, place, &err);
    if (offset < 0)
        run_refuse(self->outlet.run, &err);
    else
        go_to(self, (uint64_t)offset);
    const bool has_ended = decode_rest(self, &document);
    volume_note_place(self->volume, decoder_place(document.decoder));
    document_close(&document);
    return has_ended;
}

static void read_volume(struct replay *self, struct volume *volume) {
    const struct errand *errand = self->shelf.errand;
    if ((self->fd = shelf_take_down(&self->shelf, volume)) < 0)
        return;
    self->volume = volume;
    self->input = input_of_files(errand->run, (struct strings){0}, SOURCE_GRACE_MS);
    self->input.fd = dup(self->fd);
    self->input.name = volume->path;
    const bool may_sift =
        errand->relays && !errand->needs_lines && volume->place.preamble.length == 0;
    volume->is_finished = (may_sift ? sift : decode)(self, volume->place);
    input_close(&self->input);
    close(self->fd);
}

static void read_in_turn(struct replay *self) {
    struct shelf *shelf = &self->shelf;
    struct volume *const end = shelf->volumes + shelf->count;
    for (const struct volume *volume = shelf->volumes; volume < end; volume++)
        if (volume_is_to_be_read(volume))
            self->outlet.run->total_bytes += (int64_t)volume->print.length;
    for (struct volume *volume = shelf->volumes; volume < end && !run_must_stop(self->outlet.run);
         volume++) {
        if (!volume_is_to_be_read(volume))
            continue;
        shelf_tell_lane(shelf, volume, CONTROL_LANE);
        if (self->volume)
            shelf_tell_lane(shelf, self->volume, CONTROL_REST);
        read_volume(self, volume);
    }
}

void replay_run(struct errand *errand) {
    const struct file_config *config = errand->config;
    struct replay self = {0};
    outlet_open(&self.outlet, errand, &config->format);
    shelf_open(&self.shelf, errand, config->all_paths);
    read_in_turn(&self);
    save(&self);
    shelf_close(&self.shelf);
    buffer_free(&self.room);
    outlet_close(&self.outlet);
}
