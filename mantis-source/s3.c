/* The objects under a prefix of a bucket, in the order of their keys. */
#include "libcommon/net/s3.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "libcommon/format/document.h"
#include "libcommon/json/walk.h"
#include "libcommon/net/form.h"
#include "mantis-source/bookmark.h"
#include "mantis-source/outlet.h"
#include "mantis-source/sources.h"

struct config {
    struct format_options format;
    struct retry_options retry;
    const char *state;
    struct s3_place place;
};

/* Its position is the last key that is finished, and how far it has got with another. */
struct reading {
    const struct config *config;
    const char *url;
    struct run *run;
    struct outlet outlet;
    struct bookmark bookmark;
    struct s3 s3;
    struct arena arena;

    struct value saved;
    struct buffer finished;
    const struct s3_object *object;
    struct document document;
};

static void write_member(struct buffer *out, const char *name, struct text value) {
    buffer_printf(out, "%c\"%s\":\"", out->length ? ',' : '{', name);
    form_encode(out, value, "/:");
    buffer_append_byte(out, '"');
}

static const char *saved_member(struct reading *self, const char *name) {
    const char *value = json_get_string(self->saved, name, &self->arena);
    return value ? form_decode(&self->arena, text_of(value)) : NULL;
}

static void save(struct reading *self) {
    if (!self->bookmark.path || !outlet_flush(&self->outlet))
        return;
    struct buffer position = {0};
    write_member(&position, "url", text_of(self->url));
    write_member(&position, "after", buffer_text(&self->finished));
    if (self->object) {
        write_member(&position, "key", text_of(self->object->key));
        write_member(&position, "etag", text_of(self->object->etag));
        buffer_append_byte(&position, ',');
        document_write_place(&self->document, &position);
    }
    buffer_append_byte(&position, '}');
    bookmark_save(&self->bookmark, buffer_text(&position));
    buffer_free(&position);
}

/* What a cut or damaged object has given need not come again. But one that its format has refused
 * must be read afresh, since the cure may be another header. */
static void save_after_fault(struct reading *self) {
    if (decoder_feed(self->document.decoder, TEXT(""), &(struct error){0}) == DECODED)
        save(self);
}

static void take(void *context, struct text bytes) {
    struct reading *self = context;
    struct error err;
    self->run->counters.bytes_in += (int64_t)bytes.length;
    if (document_feed(&self->document, bytes, &err) < 0) {
        save_after_fault(self);
        run_fail(self->run, &err);
    } else if (outlet_flush(&self->outlet) && bookmark_is_due(&self->bookmark)) {
        save(self);
    }
}

/* Returns the offset to read from, or -1. */
static int64_t resume(struct reading *self, struct error *err) {
    const char *key = saved_member(self, "key"), *etag = saved_member(self, "etag");
    const struct value saved = self->saved;
    self->saved = MISSING_VALUE;
    if (!key || !etag || strcmp(key, self->object->key) != 0 ||
        strcmp(etag, self->object->etag) != 0)
        return 0;
    return document_resume(&self->document, saved, err);
}

static int read_to_end(struct reading *self, struct error *err) {
    const int64_t offset = resume(self, err);
    if (offset < 0)
        return -1;
    const int status = s3_get(&self->s3, self->object, offset, take, self, err);
    if (self->run->halted)
        return -1;
    if (status < 0) {
        save(self);
        return error_prefix(err, self->document.name);
    }
    if (document_end(&self->document, err) == 0)
        return 0;
    save_after_fault(self);
    return -1;
}

static int read_object(struct reading *self, const struct s3_object *object, struct error *err) {
    struct buffer name = {0};
    buffer_printf(&name, "s3://%s/%s", self->s3.bucket, object->key);
    self->object = object;
    self->document = document_open(&self->outlet.decoding, name.data);
    const int status = read_to_end(self, err);
    document_close(&self->document);
    self->object = NULL;
    buffer_free(&name);
    if (status < 0)
        return -1;
    self->finished.length = 0;
    buffer_append_text(&self->finished, text_of(object->key));
    save(self);
    return 0;
}

static bool is_folder(const char *key) {
    return !*key || text_end(text_of(key))[-1] == '/';
}

/* A URL that is the whole key of an object means that object, and not also its "key.bak". */
static int read_listed(struct reading *self, struct s3_listing *listing, struct error *err) {
    bool any = listing->after != NULL;
    if (any && !is_folder(listing->prefix) && strcmp(listing->after, listing->prefix) == 0)
        return 0;
    while (!listing->complete) {
        if (s3_list_more(&self->s3, listing, err) < 0)
            return error_prefix(err, self->url);
        for (const struct s3_object *object = listing->objects;
             listing->count > 0 && object < listing->objects + listing->count; object++) {
            any = true;
            if (is_folder(object->key))
                continue;
            const bool is_ours = errand_has_share_of(self->outlet.errand,
                                                     XXH64(object->key, strlen(object->key), 0));
            if (retry_must_stop(&self->s3.aws.remote.retry) ||
                (is_ours && read_object(self, object, err) < 0))
                return -1;
            if (strcmp(object->key, listing->prefix) == 0)
                return 0;
        }
    }
    return any || self->bookmark.path
               ? 0
               : error_set(err, "%s: no object has a key that starts so", self->url);
}

static int read_all(struct reading *self, struct error *err) {
    const char *url = saved_member(self, "url"), *after = saved_member(self, "after");
    if (!value_is_null(self->saved) && (!url || !after)) {
        bookmark_refuse(&self->bookmark);
        return -1;
    }
    if (url && strcmp(url, self->url) != 0)
        return error_set(err, "--state %s is a position in %s", self->bookmark.path, url);
    struct s3_listing listing = {self->config->place.key, .after = after && *after ? after : NULL};
    buffer_printf(&self->finished, "%s", after ? after : "");
    const int status = read_listed(self, &listing, err);
    arena_free(&listing.arena);
    return status;
}

static void run_s3(struct errand *errand) {
    const struct config *config = errand->config;
    struct reading self = {config, errand->operands.items[0], .run = errand->run};
    struct error err;
    if (s3_open(&self.s3, retry_new(self.run, self.url, &config->retry, false),
                config->place.bucket, &err) < 0)
        run_fail(self.run, &err);
    self.saved = bookmark_open(&self.bookmark, errand, config->state);
    if (outlet_open(&self.outlet, errand, &config->format) && read_all(&self, &err) < 0 &&
        !retry_must_stop(&self.s3.aws.remote.retry))
        run_fail(self.run, &err);
    bookmark_close(&self.bookmark);
    outlet_close(&self.outlet);
    s3_close(&self.s3);
    arena_free(&self.arena);
    buffer_free(&self.finished);
}

static int check(struct errand *errand, struct error *err) {
    struct config *config = errand->config;
    errand->replays = true;
    errand->splits = !config->state;
    errand->why_not = "it has --state";
    if (s3_read_url(errand->operands.items[0], errand->arena, &config->place, err) < 0 ||
        format_check_reading(&config->format, errand->arena, err) < 0)
        return -1;
    return format_check_fit(&config->format, format_or(&config->format, FORMAT_CSV), err);
}

const struct connector s3_source = {
    .name = "s3",
    .operands = "s3://BUCKET/PREFIX",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "read the objects whose keys start so, as if they were files",
    .more_options = {{reading_option_specs, offsetof(struct config, format)},
                     {compression_option_specs, offsetof(struct config, format)},
                     {bookmark_option_specs, offsetof(struct config, state)},
                     {retry_option_specs, offsetof(struct config, retry)}},
    .config_size = sizeof(struct config),
    .check = check,
    .run = run_s3,
};
