#include "mantis-sink/sse/wishes.h"

#include <inttypes.h>
#include <strings.h>

#include "libcommon/base/utf8.h"
#include "libcommon/cli/units.h"
#include "libcommon/net/form.h"
#include "libcommon/net/sse.h"
#include "libcommon/time/clock.h"

enum { A_DAY_S = 86400, MOST_PER_SECOND = 10000, MOST_TERMS = 32 };

struct form {
    struct arena *arena;
    struct text query;
    struct error *err;
    int status;
};

static const char *string(struct form *form, const char *name) {
    const char *value = form_find(form->arena, form->query, name);
    if (value && utf8_find_invalid(text_of(value)))
        form->status = error_set(form->err, "%s is not UTF-8 text", name);
    return value && *value ? value : NULL;
}

static const char *either(const char *first, const char *second) {
    return first ? first : second;
}

static bool flag(struct form *form, const char *name) {
    return strcasecmp(either(string(form, name), ""), "true") == 0;
}

static int64_t number(struct form *form, const char *name, int64_t least, int64_t most,
                      int64_t fallback) {
    const char *text = string(form, name);
    int64_t value = fallback;
    if (!text || (units_read_count(text_of(text), &value) && value >= least && value <= most))
        return value;
    form->status = error_set(form->err, "%s must be a whole number from %" PRId64 " to %" PRId64,
                             name, least, most);
    return fallback;
}

static struct strings terms(struct form *form, const char *list) {
    struct strings terms = {0};
    for (const char *at = list; at && *at; at += strspn(at, ",")) {
        const struct text term = {at, strcspn(at, ",")};
        *ARENA_PUSH(form->arena, terms.items, terms.count) = arena_copy(form->arena, term).data;
        at = text_end(term);
    }
    if (terms.count > MOST_TERMS)
        form->status = error_set(form->err, "filter can have at most %d terms", MOST_TERMS);
    return terms;
}

static void read_pace(struct form *form, struct wishes *wishes) {
    const int64_t every_s = number(form, "sample", 1, A_DAY_S, 0);
    wishes->latest_every_ms =
        number(form, "sampleMSec", 50, 1000 * (int64_t)A_DAY_S, 1000 * every_s);
    const bool all = strcmp(either(string(form, "samplePerSec"), "-1"), "-1") == 0;
    wishes->per_second = all ? NEVER : number(form, "samplePerSec", 1, MOST_PER_SECOND, NEVER);
    wishes->ping_ms =
        1000 * number(form, "heartbeatSec", 1, A_DAY_S, flag(form, "enablePings") ? 2 : 0);
    /* Whatever its name says, Netflix's clients give this in milliseconds. */
    wishes->notice_ms = number(form, "metaMessagesSec", 250, 1000 * (int64_t)A_DAY_S,
                               flag(form, "enableMetaMessages") ? 1000 : 0);
}

int wishes_read(struct wishes *wishes, struct arena *arena, struct text query, struct error *err) {
    struct form form = {arena, query, err, 0};
    const char *id = string(&form, "id"), *app = string(&form, "targetApp");
    *wishes = (struct wishes){.target_app = app && strcmp(app, "ANY") != 0 ? app : NULL};
    wishes->client = either(string(&form, "clientId"), either(string(&form, "groupId"), id));
    wishes->slot = either(string(&form, "slotId"), id);
    wishes->subscription = string(&form, "subscriptionId");
    wishes->criterion = string(&form, "criterion");
    wishes->mql = string(&form, "mql");
    wishes->time = string(&form, "time");
    wishes->terms = terms(&form, string(&form, "filter"));
    if (flag(&form, "mantis.EnableCompressedBinary"))
        wishes->delimiter = either(string(&form, "mantis.CompressionDelimiter"), USUAL_DELIMITER);
    wishes->wants_list = flag(&form, "subscriptionList");
    read_pace(&form, wishes);
    return form.status;
}
