/* Turns bytes in any format into checked events, however the bytes are cut up. It does no I/O, and
 * holds no more than one record. */
#ifndef LIBCOMMON_FORMAT_DECODER_H
#define LIBCOMMON_FORMAT_DECODER_H

#include "libcommon/format/codec.h"

/* What becomes of the records, in their order. */
struct decoding_host {
    void *context;
    void (*take)(void *context, struct text lines, int64_t count);
    void (*reject)(void *context, const char *source, uint64_t line, const char *cause);
    void (*keep)(void *context, struct text part, bool last_part); /* Of what was rejected. */
};

/* What the decoders of one thread share. */
struct decoding {
    const struct format_options *options;
    struct event_limits limits;
    struct decoding_host host;
    struct codec codec;
    struct arena arena;
    struct scanner *scanner;
    struct buffer events, spare;
    int64_t event_count;
};

/* Close it even if this fails. */
int decoding_open(struct decoding *decoding, const struct format_options *options,
                  struct event_limits limits, struct decoding_host host, struct error *err);
void decoding_close(struct decoding *decoding);

/* One file, connection or series of messages. `name` is for messages, and must outlast it. */
struct decoder *decoder_new(struct decoding *decoding, enum format format, const char *name);
void decoder_free(struct decoder *decoder); /* Accepts NULL. */

/* Where these fail, nothing more of the input can be read; the cause does not name it. */
enum decoded {
    DECODED = 0,
    DECODED_REFUSED = -1, /* The input is not what its format says. */
    DECODED_BROKEN = -2,  /* The codec has failed, which is the end of every input. */
};

enum decoded decoder_feed(struct decoder *decoder, struct text bytes, struct error *err);
enum decoded decoder_end(struct decoder *decoder, struct error *err);

/* Both, for an input that comes whole. One that is refused counts as a rejected record. The decoder
 * is then ready for another. */
enum decoded decoder_message(struct decoder *decoder, struct text message, struct error *err);

/* In CSV, whole lines wait behind a quote that is still open. Giving up rejects the line that has
 * the quote, and takes the others. */
bool decoder_awaits_quote(const struct decoder *decoder);
void decoder_give_up_on_quote(struct decoder *decoder);

/* For an input that has been cut off: rejects its unfinished record, if it has one. */
void decoder_abandon(struct decoder *decoder, const char *cause);

/* For an input that may go on later: takes an unended last line only if it cannot be unfinished.
 * Returns true if part of a record is left. */
bool decoder_pause(struct decoder *decoder);

void decoder_rest(struct decoder *decoder); /* Gives back the memory that a busy input needed. */
size_t decoder_held(const struct decoder *decoder); /* The bytes of an unfinished record. */

/* All that a new decoder needs to carry on from the end of the last whole record. */
struct decoder_place {
    uint64_t offset, line;
    struct text preamble; /* Such as a header. It is UTF-8. */
    bool in_long_line;    /* The rest of the line belongs to a record that has been rejected. */
};
struct decoder_place decoder_place(const struct decoder *decoder); /* Until it is next fed. */
enum decoded decoder_resume(struct decoder *decoder, struct decoder_place place, struct error *err);

#endif
