#include "libcommon/cli/losses.h"

#include <inttypes.h>
#include <stdlib.h>

#include "libcommon/base/alloc.h"
#include "libcommon/cli/report.h"
#include "libcommon/io/files.h"
#include "libcommon/io/writer.h"
#include "libcommon/time/clock.h"

enum { NAMED_AT_FIRST = 5, THEN_ONE_EVERY_MS = 60000 };

struct losses {
    struct run *run;
    pthread_mutex_t lock;
    struct writer kept; /* Its fd is -1 without --rejects. */
    int64_t last_named[LOSS_REASONS];
};

static const char *const reason_names[LOSS_REASONS] = {"rejected", "late", "dropped"};

static _Atomic int64_t *counter_of(struct run *run, enum loss_reason reason) {
    _Atomic int64_t *const counters[LOSS_REASONS] = {&run->counters.rejected, &run->counters.late,
                                                     &run->counters.dropped};
    return counters[reason];
}

struct losses *losses_open(struct run *run, struct strings inputs, struct error *err) {
    const char *path = run->options.rejects;
    const int fd = path ? file_open_to_append(path, inputs, true, err) : -1;
    if (path && fd < 0)
        return NULL;
    struct losses *losses = xcalloc(1, sizeof *losses);
    losses->run = run;
    losses->kept = writer_new(run, fd, path, WRITER_SIDE_FILE);
    pthread_mutex_init(&losses->lock, NULL);
    return losses;
}

static void report_total(const struct run *run, const char *reason, int64_t count) {
    const char *path = run->options.rejects;
    report("%" PRId64 " %s record%s in all; %s%s", count, reason, count == 1 ? "" : "s",
           path ? "kept in " : "--rejects FILE would keep them", path ? path : "");
}

bool losses_close(struct losses *losses, bool quietly) {
    if (!losses)
        return false;
    struct run *run = losses->run;
    if (run->options.rejects)
        writer_close(&losses->kept);
    bool any = false;
    for (enum loss_reason reason = 0; reason < LOSS_REASONS; reason++) {
        const int64_t count = *counter_of(run, reason);
        any |= count > 0;
        if (count > 0 && !quietly && !run->failed)
            report_total(run, reason_names[reason], count);
    }
    pthread_mutex_destroy(&losses->lock);
    free(losses);
    return any && !run->options.rejects;
}

static void describe(const struct loss *loss, struct error *words) {
    if (loss->line)
        error_set(words, "%s: line %" PRIu64 ": %s", loss->source, loss->line, loss->cause);
    else
        error_set(words, "a record from %s: %s", loss->source, loss->cause);
}

void losses_count(struct losses *losses, const struct loss *loss) {
    struct run *run = losses->run;
    const int64_t count = ++*counter_of(run, loss->reason), now = clock_steady_ms();
    pthread_mutex_lock(&losses->lock);
    if (count <= NAMED_AT_FIRST || now - losses->last_named[loss->reason] >= THEN_ONE_EVERY_MS) {
        losses->last_named[loss->reason] = now;
        struct error words;
        describe(loss, &words);
        if (run->options.strict)
            run_fail(run, &words);
        else
            report("%s", words.message);
    }
    pthread_mutex_unlock(&losses->lock);
}

void losses_keep(struct losses *losses, struct text part, bool last_part) {
    if (losses->kept.fd < 0)
        return;
    pthread_mutex_lock(&losses->lock);
    buffer_append_text(&losses->kept.pending, part);
    writer_put(&losses->kept, last_part ? TEXT("\n") : TEXT(""), 0);
    pthread_mutex_unlock(&losses->lock);
}

bool losses_flush(struct losses *losses) {
    pthread_mutex_lock(&losses->lock);
    const bool kept = writer_flush(&losses->kept);
    pthread_mutex_unlock(&losses->lock);
    return kept;
}
