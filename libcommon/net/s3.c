/* libcurl signs a URL as it is written, so parameters go in order of name, each with its "=". */
#include "libcommon/net/s3.h"

#include <inttypes.h>

#include "libcommon/cli/units.h"
#include "libcommon/net/form.h"
#include "libcommon/net/xml.h"

enum { PART_SIZE = 8 << 20, MOST_PARTS = 10000, JOIN_PART_MS = 1000, BRIEFLY_MS = 1000 };

int s3_read_url(const char *url, struct arena *arena, struct s3_place *place, struct error *err) {
    const char *bucket = strncasecmp(url, "s3://", strlen("s3://")) ? "" : url + strlen("s3://");
    const char *slash = strchrnul(bucket, '/');
    *place = (struct s3_place){arena_copy(arena, text_between(bucket, slash)).data,
                               slash + (*slash == '/')};
    if (strpbrk(place->bucket, "@:"))
        return error_set(err, "an s3:// URL has a bucket where others have a host or a password; "
                              "set AWS_ENDPOINT_URL and AWS_SECRET_ACCESS_KEY for those");
    return *place->bucket ? 0 : error_set(err, "\"%s\" is not of the form s3://BUCKET/PREFIX", url);
}

int s3_open(struct s3 *s3, struct retry retry, const char *bucket, struct error *err) {
    s3->bucket = bucket;
    return aws_open(&s3->aws, retry, "s3", NULL, NULL, err);
}

void s3_close(struct s3 *s3) {
    aws_close(&s3->aws);
}

static struct buffer url_of(const struct s3 *s3, const char *key) {
    struct buffer url = {0};
    buffer_printf(&url, "%s/", s3->aws.endpoint);
    form_encode(&url, text_of(s3->bucket), "");
    buffer_printf(&url, "%s", key ? "/" : "");
    form_encode(&url, text_of(key ? key : ""), "/");
    return url;
}

struct exchange_spec s3_sign(const struct s3 *s3, const char *key, struct exchange_spec spec,
                             struct arena *arena) {
    struct buffer url = url_of(s3, key);
    spec.url = arena_copy(arena, buffer_text(&url)).data;
    buffer_free(&url);
    return aws_sign(&s3->aws, spec, arena);
}

/* Frees the URL. */
static int ask(struct s3 *s3, struct buffer url, struct exchange_spec spec, struct error *err) {
    spec.url = url.data;
    const int status = aws_ask(&s3->aws, spec, err);
    buffer_free(&url);
    return status;
}

/* For a request whose failure does no harm. Frees the URL. */
static void try_briefly(struct s3 *s3, struct buffer url, const char *method) {
    const struct exchange_spec spec = {.url = url.data, .method = method, .timeout_ms = BRIEFLY_MS};
    struct arena arena = {0};
    remote_try(&s3->aws.remote, aws_sign(&s3->aws, spec, &arena));
    arena_free(&arena);
    buffer_free(&url);
}

/* AccessDenied proves nothing, since a writer need not be allowed to list. */
int s3_probe(struct s3 *s3, struct error *err) {
    static const char *const hopeless[] = {
        "NoSuchBucket",   "InvalidAccessKeyId", "SignatureDoesNotMatch", "InvalidToken",
        "InvalidTokenId", "ExpiredToken",       "PermanentRedirect",     NULL};
    struct buffer url = url_of(s3, NULL);
    form_add(&url, "list-type", TEXT("2"));
    form_add(&url, "max-keys", TEXT("1"));
    try_briefly(s3, url, NULL);
    if (!aws_has_said(&s3->aws, hopeless))
        return 0;
    aws_explain(&s3->aws, err);
    return -1;
}

/* A 200 may bring broken XML, and part of a page must not pass for the whole. */
static int read_page(struct s3_listing *listing, struct text xml, struct error *err) {
    struct arena *arena = &listing->arena;
    const char *truncated = xml_find(xml, "IsTruncated", arena);
    const bool encoded = xml_find(xml, "EncodingType", arena) != NULL;
    listing->token = xml_find(xml, "NextContinuationToken", arena);
    listing->complete = truncated && strcmp(truncated, "true") != 0;
    bool sound = (listing->complete || listing->token) &&
                 text_ends_with(text_trim(xml), TEXT("</ListBucketResult>"));
    for (struct text entry; sound && xml_take(&xml, "Contents", &entry);) {
        struct s3_object *object = ARENA_PUSH(arena, listing->objects, listing->count);
        const char *key = xml_find(entry, "Key", arena), *size = xml_find(entry, "Size", arena);
        object->key = key && encoded ? form_decode(arena, text_of(key)) : key;
        object->etag = xml_find(entry, "ETag", arena);
        sound = key && size && units_read_count(text_of(size), &object->size) && object->etag &&
                !strpbrk(object->etag, "\r\n");
    }
    return sound ? 0
                 : error_set(err, "the answer is not a listing of S3, or not all of one; check "
                                  "AWS_ENDPOINT_URL");
}

int s3_list_more(struct s3 *s3, struct s3_listing *listing, struct error *err) {
    struct buffer url = url_of(s3, NULL);
    if (listing->token)
        form_add(&url, "continuation-token", text_of(listing->token));
    form_add(&url, "encoding-type", TEXT("url")); /* XML cannot carry every key. */
    form_add(&url, "list-type", TEXT("2"));
    form_add(&url, "prefix", text_of(listing->prefix));
    if (listing->after && !listing->token)
        form_add(&url, "start-after", text_of(listing->after));
    arena_free(&listing->arena);
    *listing = (struct s3_listing){listing->prefix, .after = listing->after};
    if (ask(s3, url, (struct exchange_spec){0}, err) < 0)
        return -1;
    return read_page(listing, s3->aws.remote.outcome.body, err);
}

struct download {
    struct remote *remote;
    int64_t offset;
    size_t repeated; /* So much is still to come that has come before. */
    bool begun;
    void (*take)(void *context, struct text bytes);
    void *context;
};

static void on_data(void *context, struct text bytes) {
    struct download *download = context;
    if (!download->begun && exchange_status(download->remote->exchange) == 200)
        download->repeated = (size_t)download->offset; /* The server has ignored the range. */
    download->begun = true;
    const size_t passed = download->repeated < bytes.length ? download->repeated : bytes.length;
    download->repeated -= passed;
    if (passed == bytes.length || retry_must_stop(&download->remote->retry))
        return;
    download->offset += (int64_t)(bytes.length - passed);
    download->remote->retry.patience.failures = 0;
    download->take(download->context, text_from(bytes, passed));
}

static void try_download(struct s3 *s3, const char *url, const char *etag,
                         struct download *download) {
    struct arena arena = {0};
    struct exchange_spec spec = {.url = url, .context = download, .on_data = on_data};
    strings_add(&arena, &spec.headers, arena_printf(&arena, "If-Match: %s", etag).data);
    if (download->offset > 0)
        strings_add(&arena, &spec.headers,
                    arena_printf(&arena, "Range: bytes=%" PRId64 "-", download->offset).data);
    download->begun = false;
    download->repeated = 0;
    remote_try(download->remote, aws_sign(&s3->aws, spec, &arena));
    arena_free(&arena);
}

int s3_get(struct s3 *s3, const struct s3_object *object, int64_t offset,
           void (*take)(void *context, struct text bytes), void *context, struct error *err) {
    struct download download = {&s3->aws.remote, offset, .take = take, .context = context};
    struct buffer url = url_of(s3, object->key);
    while (download.offset < object->size) {
        try_download(s3, url.data, object->etag, &download);
        if (download.offset < object->size && !aws_may_retry(&s3->aws, err))
            break;
    }
    buffer_free(&url);
    if (download.offset >= object->size)
        return 0;
    if (download.remote->outcome.status == 412)
        error_set(err, "it was replaced while it was being read");
    return -1;
}

int s3_delete(struct s3 *s3, const char *key, struct error *err) {
    return ask(s3, url_of(s3, key), (struct exchange_spec){.method = "DELETE"}, err);
}

static int put(struct s3 *s3, struct buffer url, struct s3_upload *upload, struct error *err) {
    const struct text body = buffer_text(&upload->unsent);
    upload->unsent.length = 0;
    return ask(
        s3, url,
        (struct exchange_spec){.body = &body, .method = "PUT", .media_type = upload->media_type},
        err);
}

static int begin_parts(struct s3 *s3, struct s3_upload *upload, struct error *err) {
    struct buffer url = url_of(s3, upload->key);
    form_add(&url, "uploads", TEXT(""));
    if (ask(s3, url, (struct exchange_spec){.body = &TEXT(""), .media_type = upload->media_type},
            err) < 0)
        return -1;
    struct remote *remote = &s3->aws.remote;
    const char *id = xml_find(remote->outcome.body, "UploadId", &remote->arena);
    buffer_printf(&upload->id, "%s", id ? id : "");
    buffer_printf(&upload->parts, "<CompleteMultipartUpload>");
    return upload->id.length > 0 ? 0 : error_set(err, "the server gave the upload no id");
}

static int send_part(struct s3 *s3, struct s3_upload *upload, struct error *err) {
    if (upload->id.length == 0 && begin_parts(s3, upload, err) < 0)
        return -1;
    if (++upload->part_count > MOST_PARTS)
        return error_set(err, "an object can be at most 80 GB; give --rotate");
    struct buffer url = url_of(s3, upload->key);
    buffer_printf(&url, "?partNumber=%" PRId32, upload->part_count);
    form_add(&url, "uploadId", buffer_text(&upload->id));
    if (put(s3, url, upload, err) < 0)
        return -1;
    const char *etag = s3->aws.remote.outcome.etag;
    if (!etag || strpbrk(etag, "<&"))
        return error_set(err, "the server gave a part no usable ETag");
    buffer_printf(&upload->parts,
                  "<Part><PartNumber>%" PRId32 "</PartNumber><ETag>%s</ETag></Part>",
                  upload->part_count, etag);
    return 0;
}

int s3_send_if_plenty(struct s3 *s3, struct s3_upload *upload, struct error *err) {
    return upload->unsent.length >= PART_SIZE ? send_part(s3, upload, err) : 0;
}

static struct buffer url_of_upload(const struct s3 *s3, const struct s3_upload *upload) {
    struct buffer url = url_of(s3, upload->key);
    form_add(&url, "uploadId", buffer_text(&upload->id));
    return url;
}

/* The status goes out before the work is done, so a 200 may hold an error, or nothing. The work can
 * take minutes, in which only a space comes now and then, and that would pass for a stall. */
static int join_parts(struct s3 *s3, struct s3_upload *upload, struct error *err) {
    buffer_printf(&upload->parts, "</CompleteMultipartUpload>");
    const struct text body = buffer_text(&upload->parts);
    const struct exchange_spec spec = {.body = &body,
                                       .media_type = "application/xml",
                                       .timeout_ms = s3->aws.remote.retry.timeout_ms +
                                                     (int64_t)upload->part_count * JOIN_PART_MS,
                                       .proof = "</CompleteMultipartUploadResult>"};
    if (ask(s3, url_of_upload(s3, upload), spec, err) < 0)
        return -1;
    upload->id.length = 0;
    return 0;
}

int s3_finish(struct s3 *s3, struct s3_upload *upload, struct error *err) {
    if (upload->id.length == 0)
        return put(s3, url_of(s3, upload->key), upload, err);
    if (upload->unsent.length > 0 && send_part(s3, upload, err) < 0)
        return -1;
    return join_parts(s3, upload, err);
}

void s3_end_upload(struct s3 *s3, struct s3_upload *upload) {
    if (upload->id.length > 0)
        try_briefly(s3, url_of_upload(s3, upload), "DELETE");
    buffer_free(&upload->unsent);
    buffer_free(&upload->id);
    buffer_free(&upload->parts);
    *upload = (struct s3_upload){0};
}
