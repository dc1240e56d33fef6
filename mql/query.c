#include "mql/query.h"

#include "libcommon/json/string.h"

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

/* Netflix's MQL has no doubled quotes, so the other kind is used where that will do. */
static void write_string(struct buffer *out, const struct node *argument) {
    const struct text value =
        string_copy_content(argument->value, argument->place.source->build->arena);
    if (strchr(value.data, '\n'))
        refuse(argument->place, "a value with a newline in it cannot be sent in a query");
    const char quote = strchr(value.data, '\'') ? '"' : '\'';
    buffer_printf(out, " %c", quote);
    for (const char *at = value.data; *at; at++)
        buffer_append(out, (char[]){*at, *at}, *at == quote ? 2 : 1);
    buffer_printf(out, "%c ", quote);
}

static void write_bound(struct buffer *out, const struct source *source) {
    const struct build *build = source->build;
    const char *at = source->text.data;
    parse_query(source);
    for (size_t i = 0; i < build->argument_count; i++) {
        const struct text call = build->arguments[i]->place.text;
        buffer_append_text(out, text_between(at, call.data));
        write_string(out, build->arguments[i]);
        at = text_end(call);
    }
    buffer_append_text(out, text_between(at, text_end(source->text)));
}

static int try_to_bind(struct build *build, const char *name, struct text text,
                       struct buffer *out) {
    if (setjmp(build->refused))
        return -1;
    write_bound(out, source_new(build, name, text));
    return 0;
}

int query_bind(const char *name, struct text text, const struct settings *settings,
               struct buffer *out, struct error *err) {
    struct arena arena = {0};
    const int status = try_to_bind(&(struct build){&arena, hints_new(&arena), settings, .err = err},
                                   name, text, out);
    arena_free(&arena);
    return status;
}
