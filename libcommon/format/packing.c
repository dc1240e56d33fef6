#include "libcommon/format/packing.h"

#include <stdlib.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include "libcommon/base/alloc.h"

enum { GZIP_WINDOW = 16 + MAX_WBITS, GZIP_MEMORY = 8, PIECE = 256 << 10 };

struct unpacker {
    enum compression compression;
    z_stream gzip;
    ZSTD_DStream *zstd;
    bool in_member;
    char piece[PIECE];
};

static void pack_gzip(struct text bytes, struct buffer *out) {
    z_stream stream = {.next_in = (const Bytef *)bytes.data, .avail_in = (uInt)bytes.length};
    if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, GZIP_MEMORY,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        out_of_memory();
    stream.avail_out = (uInt)deflateBound(&stream, bytes.length);
    stream.next_out = (Bytef *)buffer_reserve(out, stream.avail_out);
    deflate(&stream, Z_FINISH);
    out->length += stream.total_out;
    deflateEnd(&stream);
}

static void pack_zstd(struct text bytes, struct buffer *out) {
    ZSTD_CCtx *context = ZSTD_createCCtx();
    if (!context)
        out_of_memory();
    ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
    const size_t room = ZSTD_compressBound(bytes.length);
    const size_t size =
        ZSTD_compress2(context, buffer_reserve(out, room), room, bytes.data, bytes.length);
    if (ZSTD_isError(size))
        out_of_memory();
    out->length += size;
    ZSTD_freeCCtx(context);
}

void pack(enum compression compression, struct text bytes, struct buffer *out) {
    if (compression == COMPRESSION_GZIP)
        pack_gzip(bytes, out);
    else if (compression == COMPRESSION_ZSTD)
        pack_zstd(bytes, out);
    else
        buffer_append_text(out, bytes);
}

const char *packing_advice(struct text start) {
    static const struct {
        const char *magic, *advice;
    } kinds[] = {
        {"\x1F\x8B", "this is gzip; give --compression gzip"},
        {"\x28\xB5\x2F\xFD", "this is zstd; give --compression zstd"},
        {"\xFD\x37zXZ", "this is xz; unpack it with xz -d"},
        {"BZh91AY&SY", "this is bzip2; unpack it with bzip2 -d"},
        {"PK\x03\x04", "this is a zip archive or a workbook; unpack it, or save it as CSV"},
    };
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        if (text_starts_with(start, text_of(kinds[i].magic)))
            return kinds[i].advice;
    return NULL;
}

struct unpacker *unpacker_new(enum compression compression) {
    if (compression == COMPRESSION_NONE)
        return NULL;
    struct unpacker *unpacker = xcalloc(1, sizeof *unpacker);
    unpacker->compression = compression;
    if (compression == COMPRESSION_GZIP ? inflateInit2(&unpacker->gzip, GZIP_WINDOW) != Z_OK
                                        : !(unpacker->zstd = ZSTD_createDStream()))
        out_of_memory();
    return unpacker;
}

void unpacker_free(struct unpacker *unpacker) {
    if (unpacker && unpacker->compression == COMPRESSION_GZIP)
        inflateEnd(&unpacker->gzip);
    else if (unpacker)
        ZSTD_freeDStream(unpacker->zstd);
    free(unpacker);
}

/* Each of these two adds to the piece, and returns its fault or NULL. */

static const char *unpack_gzip(struct unpacker *unpacker, struct text *packed, struct text *piece) {
    z_stream *stream = &unpacker->gzip;
    stream->next_in = (const Bytef *)packed->data;
    stream->avail_in = (uInt)packed->length;
    stream->next_out = (Bytef *)unpacker->piece + piece->length;
    stream->avail_out = (uInt)(PIECE - piece->length);
    const int status = inflate(stream, Z_NO_FLUSH);
    *packed = text_from(*packed, packed->length - stream->avail_in);
    piece->length = PIECE - stream->avail_out;
    unpacker->in_member = status != Z_STREAM_END;
    if (status == Z_STREAM_END)
        inflateReset(stream);
    else if (status != Z_OK && status != Z_BUF_ERROR)
        return stream->msg ? stream->msg : zError(status);
    return NULL;
}

static const char *unpack_zstd(struct unpacker *unpacker, struct text *packed, struct text *piece) {
    ZSTD_inBuffer in = {packed->data, packed->length, 0};
    ZSTD_outBuffer out = {unpacker->piece, PIECE, piece->length};
    const size_t status = ZSTD_decompressStream(unpacker->zstd, &out, &in);
    *packed = text_from(*packed, in.pos);
    piece->length = out.pos;
    unpacker->in_member = status != 0;
    return ZSTD_isError(status) ? ZSTD_getErrorName(status) : NULL;
}

int unpack(struct unpacker *unpacker, struct text *packed, struct text *piece, struct error *err) {
    *piece = (struct text){unpacker->piece, 0};
    for (bool may_hold_more = unpacker->in_member;
         piece->length < PIECE && (packed->length > 0 || may_hold_more); may_hold_more = false) {
        const char *fault = (unpacker->zstd ? unpack_zstd : unpack_gzip)(unpacker, packed, piece);
        if (fault)
            return error_set(err, "it is damaged, or is not %s (%s)",
                             compression_name(unpacker->compression), fault);
    }
    return 0;
}

int unpacker_check_end(const struct unpacker *unpacker, struct error *err) {
    if (!unpacker->in_member)
        return 0;
    return error_set(err, "it is cut short: the %s data stops before its end",
                     compression_name(unpacker->compression));
}
