/* Runs a user's codec. */
#ifndef LIBCOMMON_FORMAT_CODEC_H
#define LIBCOMMON_FORMAT_CODEC_H

#include "libcommon/event/scanner.h"
#include "libcommon/format/format.h"
#include "libcommon/format/mantis-codec.h"

struct codec {
    struct mantis_codec_call call;
    const struct mantis_codec *functions; /* NULL if there is no codec. */
    const char *name;
    struct event_limits limits;

    /* Of the call in hand. */
    struct buffer *out;
    struct value event;
    int64_t emitted;
    bool emitted_badly;
    struct error *cause;
};

/* Takes LIBRARY.so:NAME. */
const struct mantis_codec *codec_load(const char *argument, struct error *err);

/* These do nothing if the options name no codec. */
int codec_open(struct codec *codec, const struct format_options *options,
               struct event_limits limits, struct error *err);
void codec_close(struct codec *codec);

/* Each appends to `out`, or leaves it as it was and fills in `cause`. Decoding gives whole lines,
 * and their number in `emitted`. */
enum mantis_codec_result codec_decode(struct codec *codec, struct text message, struct buffer *out,
                                      struct error *cause);
enum mantis_codec_result codec_encode(struct codec *codec, struct value event, struct buffer *out,
                                      struct error *cause);

#endif
