#include "mantis-sink/dispatch.h"

#include <inttypes.h>

#include "libcommon/cli/report.h"

bool dispatch_open(struct dispatch *dispatch, const struct errand *errand,
                   const struct format_options *options, enum format format) {
    *dispatch = (struct dispatch){.run = errand->run};
    const struct event_limits limits = errand->settings->event;
    feed_open(&dispatch->feed, errand->input,
              index_new(errand->settings, host_of_clock(), USUAL_REGEX_ALLOWANCE), limits);
    struct error err;
    if (encoder_open(&dispatch->encoder, options, format, limits, &err) < 0)
        run_fail(dispatch->run, &err);
    return !dispatch->run->halted;
}

void dispatch_close(struct dispatch *dispatch) {
    feed_close(&dispatch->feed);
    index_free(dispatch->feed.index);
    encoder_close(&dispatch->encoder);
    buffer_free(&dispatch->record);
}

static void encode(struct dispatch *dispatch, const struct carrier *carrier) {
    struct feed *feed = &dispatch->feed;
    if (encoder_needs_columns(&dispatch->encoder))
        encoder_choose_columns(&dispatch->encoder,
                               text_between(feed->line.data, text_end(feed->block.text)));
    buffer_reset(&dispatch->record);
    struct error cause;
    const enum mantis_codec_result result =
        encoder_write(&dispatch->encoder, feed->line, &dispatch->record, &cause);
    if (result == MANTIS_CODEC_OK)
        carrier->take(dispatch, buffer_text(&dispatch->record));
    else if (result == MANTIS_CODEC_REJECT)
        feed_lose(feed, LOSS_REJECTED, cause.message);
    else
        run_fail(dispatch->run, &cause);
}

void dispatch_run(struct dispatch *dispatch, const struct carrier *carrier) {
    const bool as_it_is =
        dispatch->encoder.format == FORMAT_NDJSON && !dispatch->encoder.codec.functions;
    for (enum feed_result result;
         !dispatch->satisfied && (result = feed_next(&dispatch->feed)) != FEED_END;) {
        if (result == FEED_EVENT && as_it_is) {
            carrier->take(dispatch, dispatch->feed.line);
        } else if (result == FEED_EVENT) {
            encode(dispatch, carrier);
        } else if (result == FEED_PAUSE) {
            carrier->attend(dispatch, false);
        } else {
            const int64_t timeout_ms = carrier->attend(dispatch, true);
            if (carrier->wait)
                carrier->wait(dispatch, timeout_ms);
            else if (!dispatch->satisfied)
                feed_wait(&dispatch->feed, timeout_ms);
        }
    }
    carrier->settle(dispatch);
}

void dispatch_count_delivered(const struct dispatch *dispatch, int64_t events, size_t bytes) {
    dispatch->run->counters.out += events;
    dispatch->run->counters.bytes_out += (int64_t)bytes;
}

void dispatch_give_up(const struct dispatch *dispatch, int64_t events, struct text lines,
                      struct error *cause) {
    struct run *run = dispatch->run;
    run->counters.dropped += events;
    losses_keep(run->losses, lines, false);
    const bool kept = run->options.rejects && lines.length > 0;
    struct error err;
    error_set(&err, "%.800s; %" PRId64 " event%s not delivered%s%s", cause->message, events,
              events == 1 ? " was" : "s were", kept ? ", but kept in " : "",
              kept ? run->options.rejects : "");
    if (run->failed)
        report("%s", err.message);
    run_fail(run, &err);
}

int dispatch_check_format(struct errand *errand, struct format_options *options,
                          struct error *err) {
    if (format_check_writing(options, errand->arena, err) < 0)
        return -1;
    return format_check_fit(options, format_or(options, FORMAT_NDJSON), err);
}
