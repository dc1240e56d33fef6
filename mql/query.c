#include "mql/query.h"

struct request {
    const char *name;
    struct text text;
    const struct timing *timing;
    struct halves halves;
};

struct query_options query_options_default(void) {
    return (struct query_options){settings_default(), .timing = timing_default()};
}

static void plan_request(struct plan *plan, void *context) {
    const struct request *request = context;
    query_plan(plan, source_new(plan->compiler.build, request->name, request->text),
               request->timing, request->halves);
    if (!request->halves.server)
        plan_check_timing(plan, request->timing);
}

/* A server runs little of a query, but must refuse whatever its client would. */
static void check_whole(struct plan *plan, const struct source *source,
                        const struct timing *timing) {
    struct request whole = {source->name, source->text, .timing = timing};
    struct error err;
    struct chain *chain =
        plan_chain(&plan->chain->settings, plan->chain->host, plan_request, &whole, &err);
    if (!chain)
        build_refuse(source->build, "%s", err.message);
    chain_free(chain);
}

void query_plan(struct plan *plan, const struct source *source, const struct timing *timing,
                struct halves halves) {
    if (halves.server && halves.client)
        build_refuse(source->build, "give --server or --client, not both");
    if (halves.server)
        check_whole(plan, source, timing);
    plan_query(plan, parse_query(source), timing, halves);
}

struct chain *query_compile(const char *name, struct text text, const struct query_options *options,
                            struct host host, struct error *err) {
    struct request request = {name, text, &options->timing, options->halves};
    return plan_chain(&options->settings, host, plan_request, &request, err);
}
