#include "mantis-source/outlet.h"

#include "libcommon/cli/losses.h"

static void take(void *context, struct text lines, int64_t count) {
    struct outlet *outlet = context;
    if ((outlet->overrun |= outlet->run->halted))
        return;
    outlet->taken += count;
    if (outlet->divert) {
        outlet->divert(outlet, lines, count);
    } else {
        outlet->run->counters.in += count;
        writer_put(&outlet->errand->writer, lines, count);
    }
}

/* A record that comes in parts is broken off by another file's, or by the end of the run. */
static void end_kept_line(struct outlet *outlet) {
    if (outlet->is_keeping)
        losses_keep(outlet->run->losses, TEXT(""), true);
    outlet->is_keeping = false;
}

static void reject(void *context, const char *source, uint64_t line, const char *cause) {
    struct outlet *outlet = context;
    if ((outlet->overrun |= outlet->run->halted))
        return;
    end_kept_line(outlet);
    outlet->rejected++;
    outlet->is_keeping = true;
    error_set(&outlet->last_cause, "%s", cause);
    outlet->run->counters.in++;
    losses_count(outlet->run->losses,
                 &(struct loss){LOSS_REJECTED, outlet->locate ? outlet->locate(outlet) : source,
                                outlet->locate ? 0 : line, cause});
}

static void keep(void *context, struct text part, bool last_part) {
    struct outlet *outlet = context;
    if (outlet->overrun || (part.length == 0 && !outlet->is_keeping))
        return;
    losses_keep(outlet->run->losses, part, last_part);
    outlet->is_keeping = !last_part;
}

bool outlet_open(struct outlet *outlet, struct errand *errand,
                 const struct format_options *options) {
    *outlet = (struct outlet){errand, .run = errand->run};
    struct error err;
    if (decoding_open(&outlet->decoding, options, errand->settings->event,
                      (struct decoding_host){outlet, take, reject, keep}, &err) < 0)
        run_fail(outlet->run, &err);
    return !outlet->run->halted;
}

void outlet_close(struct outlet *outlet) {
    end_kept_line(outlet);
    decoding_close(&outlet->decoding);
    writer_close(&outlet->errand->writer);
}

bool outlet_flush(struct outlet *outlet) {
    const bool written = writer_flush(&outlet->errand->writer);
    const bool kept = !outlet->run->losses || losses_flush(outlet->run->losses);
    const bool stopped_at_one = outlet->run->options.strict && outlet->rejected > 0;
    return written && kept && !outlet->overrun && !stopped_at_one;
}

void outlet_reject(struct outlet *outlet, const char *source, struct text record,
                   const char *cause) {
    reject(outlet, source, 0, cause);
    keep(outlet, record, true);
}

bool outlet_take_message(struct outlet *outlet, struct decoder *decoder, struct text message) {
    struct error err;
    if (!outlet->divert)
        outlet->run->counters.bytes_in += (int64_t)message.length;
    const enum decoded outcome = decoder_message(decoder, message, &err);
    if (outcome == DECODED_BROKEN) {
        outlet->overrun = true;
        run_fail(outlet->run, &err);
    }
    return outcome == DECODED;
}

int outlet_check_format(struct errand *errand, struct format_options *options, struct error *err) {
    if (format_check_reading(options, errand->arena, err) < 0)
        return -1;
    return format_check_fit(options, format_or(options, FORMAT_NDJSON), err);
}
