#include "libcommon/format/codec.h"

#include "libcommon/base/alloc.h"
#include "libcommon/event/parser.h"
#include "libcommon/io/plugin.h"
#include "libcommon/json/string.h"
#include "libcommon/json/walk.h"

const struct mantis_codec *codec_load(const char *argument, struct error *err) {
    const struct mantis_codec *functions = plugin_find("--codec", argument, err);
    if (!functions || (functions->version > 0 && functions->version <= MANTIS_CODEC_VERSION))
        return functions;
    error_set(err,
              "--codec: %s is not a struct mantis_codec of version %d or earlier; see "
              "mantis-codec(3)",
              argument, MANTIS_CODEC_VERSION);
    return NULL;
}

static struct codec *codec_of(struct mantis_codec_call *call) {
    return CONTAINER_OF(call, struct codec, call);
}

static void emit_event(struct codec *codec, struct text json) {
    struct parser parser = {.max_depth = (uint32_t)codec->limits.max_depth};
    const struct value event =
        json.length <= (size_t)codec->limits.max_bytes ? parser_read(&parser, json) : MISSING_VALUE;
    if (event.kind == VALUE_OBJECT) {
        value_write_line(codec->out, event);
        codec->emitted++;
    } else {
        scanner_explain(json, codec->limits, codec->cause);
        error_prefix(codec->cause, "the codec made a bad event of it");
        codec->emitted_badly = true;
    }
}

static void emit(struct mantis_codec_call *call, const char *bytes, size_t length) {
    struct codec *codec = codec_of(call);
    const struct text text = length > 0 ? (struct text){bytes, length} : TEXT("");
    if (codec->out && codec->event.kind == VALUE_OBJECT)
        buffer_append_text(codec->out, text);
    else if (codec->out)
        emit_event(codec, text);
}

static const char *field(struct mantis_codec_call *call, const char *name, size_t *length) {
    struct buffer key = {0};
    string_write(&key, text_of(name));
    const struct value value = json_member(codec_of(call)->event, value_of_json(buffer_text(&key)));
    buffer_free(&key);
    *length = value.length;
    return value.kind == VALUE_MISSING ? NULL : value.json;
}

static int complain(const struct codec *codec, struct error *cause) {
    return error_set(cause, "%s: %s", codec->name,
                     codec->call.error ? codec->call.error : "it gave no reason");
}

int codec_open(struct codec *codec, const struct format_options *options,
               struct event_limits limits, struct error *err) {
    const struct mantis_codec *functions = options->loaded_codec;
    const char *parameter = options->codec_parameter ? options->codec_parameter : "";
    *codec = (struct codec){
        {NULL, NULL, parameter, emit, field}, NULL, options->codec, .limits = limits};
    if (functions && functions->init && functions->init(&codec->call) != MANTIS_CODEC_OK)
        return complain(codec, err);
    codec->functions = functions;
    return 0;
}

void codec_close(struct codec *codec) {
    if (codec->functions && codec->functions->close)
        codec->functions->close(&codec->call);
    codec->functions = NULL;
}

static enum mantis_codec_result
convert(struct codec *codec, int (*function)(struct mantis_codec_call *, const char *, size_t),
        struct text from, struct buffer *out, struct error *cause) {
    const size_t before = out->length;
    codec->out = out;
    codec->cause = cause;
    codec->emitted = 0;
    codec->emitted_badly = false;
    codec->call.error = NULL;
    const int result = function(&codec->call, from.data, from.length);
    codec->out = NULL;
    codec->event = MISSING_VALUE;
    if (result == MANTIS_CODEC_OK && !codec->emitted_badly)
        return MANTIS_CODEC_OK;
    out->length = before;
    codec->emitted = 0;
    if (result != MANTIS_CODEC_OK)
        complain(codec, cause);
    return result < 0 ? MANTIS_CODEC_FAIL : MANTIS_CODEC_REJECT;
}

enum mantis_codec_result codec_decode(struct codec *codec, struct text message, struct buffer *out,
                                      struct error *cause) {
    return convert(codec, codec->functions->decode, message, out, cause);
}

enum mantis_codec_result codec_encode(struct codec *codec, struct value event, struct buffer *out,
                                      struct error *cause) {
    codec->event = event;
    return convert(codec, codec->functions->encode, value_span(event), out, cause);
}
