/* Clauses, and the order that they come in. */
#include "mql/lang/parse.h"

#include <math.h>

#include "libcommon/base/alloc.h"
#include "libcommon/cli/units.h"
#include "libcommon/json/number.h"
#include "mql/lang/grammar.h"

static struct text read_alias(struct lexer *lexer, const struct node *node) {
    if (node->kind == NODE_PREFIX || (node->kind == NODE_LITERAL && value_is_null(node->value)))
        refuse(node->place, "this cannot be given a name");
    if (lexer->kind == TOKEN_QUOTE)
        return lexer_take_string(lexer);
    const struct lexer ahead = lexer_ahead(lexer);
    if (lexer->kind != TOKEN_WORD ||
        (lexer_at(lexer, "from") && ahead.kind == TOKEN_WORD && !lexer_at(&ahead, "from")))
        lexer_refuse(lexer, "a name after \"as\"", NULL);
    return lexer_take(lexer);
}

static struct item read_item(struct lexer *lexer, bool first) {
    if (first && lexer_at(lexer, "*"))
        return (struct item){.node = node_finish(node_new(
                                 NODE_STAR, (struct place){lexer->source, lexer_take(lexer)}))};
    if (lexer_at(lexer, "*"))
        refuse(lexer_place(lexer), "* must come first, as in \"*, x as y\"");
    const struct lexer start = *lexer;
    struct item item = {.node = read_expression(lexer)};
    if (lexer_at(&start, "from") && item.node->bare && lexer_at(lexer, "stream"))
        lexer_refuse(&start, "a column", first ? "try \"select *\"" : "take out the last comma");
    if (node_is_call(item.node, "not"))
        refuse(item.node->place, "this form of \"not\" is for conditions; write not (x)");
    if (lexer_accept(lexer, "as"))
        item.alias = read_alias(lexer, item.node);
    return item;
}

static struct items read_items(struct lexer *lexer) {
    struct items items = {0};
    do {
        const struct item item = read_item(lexer, items.count == 0);
        if (items.count > 0 && items.list[0].node->kind == NODE_STAR && !item.alias.data)
            refuse(item.node->place, "what is added to * needs a name, as in \"*, x as y\"");
        *ARENA_PUSH(lexer_arena(lexer), items.list, items.count) = item;
    } while (lexer_accept(lexer, ","));
    return items;
}

static struct streams read_streams(struct lexer *lexer) {
    struct streams streams = {0};
    do {
        if (lexer->kind == TOKEN_END || lexer_at(lexer, ","))
            lexer_refuse(lexer, "the name of a stream", "try \"from stream\"");
        *ARENA_PUSH(lexer_arena(lexer), streams.names, streams.count) = lexer_take_run(lexer, ",");
    } while (lexer_accept(lexer, ","));
    return streams;
}

static double read_real(struct lexer *lexer, const char *advice) {
    if (lexer->kind != TOKEN_NUMBER)
        lexer_refuse(lexer, "a number", advice);
    return number_real(number_parse(lexer_take(lexer)));
}

static int64_t read_count(struct lexer *lexer, int64_t least, const char *advice) {
    const struct lexer start = *lexer;
    int64_t count;
    if (!units_read_count(lexer_take_run(lexer, "|,"), &count) || count < least)
        lexer_refuse(&start, least ? "a whole number above 0" : "a whole number", advice);
    return count;
}

static bool seconds_to_ms(double seconds, int64_t *ms) {
    const bool sane = seconds >= 0 && seconds < 0x1p46;
    *ms = sane ? llround(seconds * 1000) : 0;
    return sane;
}

static int64_t read_duration(struct lexer *lexer) {
    int64_t ms = 0;
    const bool readable = lexer->kind == TOKEN_NUMBER
                              ? seconds_to_ms(number_real(number_parse(lexer->token)), &ms)
                              : units_read_duration(lexer->token, &ms);
    if (!readable || ms <= 0)
        lexer_refuse(
            lexer, "a length of time, 1ms or more",
            "try \"window 10\" for seconds, \"window 5m\", or \"window |100|\" for events");
    lexer_take(lexer);
    return ms;
}

static void take_bar(struct lexer *lexer) {
    if (lexer->token.data[0] != '|')
        lexer_refuse(lexer, "\"|\"", "try \"window |100|\"");
    lexer_take_until(lexer, lexer->token.data + 1);
}

static void read_window(struct lexer *lexer, struct query *query) {
    struct window_shape *window = &query->window;
    if (lexer->token.data[0] == '|') {
        take_bar(lexer);
        window->kind = WINDOW_COUNT;
        window->length = window->step = read_count(lexer, 1, "try \"window |100|\"");
        take_bar(lexer);
        return;
    }
    window->kind = WINDOW_TIME;
    window->length = read_duration(lexer);
    const bool slides = lexer->kind == TOKEN_NUMBER || is_digit(lexer->token.data[0]);
    window->step = slides ? read_duration(lexer) : window->length;
}

static void read_from(struct lexer *lexer, struct query *query) {
    query->from = read_streams(lexer);
    const struct text name = query->from.names[0];
    const char *dot = memrchr(name.data, '.', name.length);
    if (dot && memmem(dot, (size_t)(text_end(name) - dot), "json", strlen("json")))
        hint_raise(hint_new(
            lexer->source->build->hints,
            "\"from %.*s\" names a stream, and opens no file; give the file after the query",
            EXCERPT(name)));
}

static void read_join(struct lexer *lexer, struct query *query) {
    static const char advice[] = "try \"from a join b 60 seconds on id\"";
    if (query->from.count == 0)
        refuse(lexer_place(lexer), "\"join\" needs \"from\"; %s", advice);
    if (query->join_count == DEEPEST_QUERY)
        refuse_too_deep(lexer_place(lexer));
    struct join_clause *join = ARENA_PUSH(lexer_arena(lexer), query->joins, query->join_count);
    join->streams = read_streams(lexer);
    const struct place seconds = lexer_place(lexer);
    if (!seconds_to_ms((double)read_count(lexer, 0, advice), &join->within_ms))
        refuse(seconds, "this is too long a time");
    if (!lexer_accept(lexer, "seconds") || !lexer_accept(lexer, "on"))
        lexer_refuse(lexer, "\"seconds on\"", advice);
    join->on = read_operand(lexer);
    if (join->on->kind == NODE_LITERAL)
        refuse(join->on->place, "a join is on a property; %s", advice);
}

static void read_where(struct lexer *lexer, struct query *query) {
    query->where = read_condition(lexer);
}

static struct items read_keys(struct lexer *lexer, bool with_direction) {
    struct items keys = {0};
    lexer_expect(lexer, "by");
    do {
        struct item key = {.node = read_expression(lexer)};
        key.descending =
            with_direction && !lexer_accept(lexer, "asc") && lexer_accept(lexer, "desc");
        *ARENA_PUSH(lexer_arena(lexer), keys.list, keys.count) = key;
    } while (lexer_accept(lexer, ","));
    return keys;
}

static void read_group(struct lexer *lexer, struct query *query) {
    query->group = read_keys(lexer, false);
}

static void read_anomaly(struct lexer *lexer, struct query *query) {
    static const char advice[] = "try \"anomaly mad latency 0.5 3\"";
    if (!lexer_accept(lexer, "mad"))
        lexer_refuse(lexer, "\"mad\"", advice);
    query->anomaly.of = read_operand(lexer);
    if (query->anomaly.of->kind == NODE_LITERAL)
        refuse(query->anomaly.of->place, "expected a property; %s", advice);
    query->anomaly.step = read_real(lexer, advice);
    query->anomaly.factor = read_real(lexer, advice);
}

static void read_having(struct lexer *lexer, struct query *query) {
    query->having = read_condition(lexer);
}

static void read_order(struct lexer *lexer, struct query *query) {
    query->order = read_keys(lexer, true);
}

static void read_limit(struct lexer *lexer, struct query *query) {
    query->limit = read_count(lexer, 0, "try \"limit 10\"");
}

static const struct clause {
    const char *keyword;
    void (*read)(struct lexer *lexer, struct query *query);
    uint32_t rank; /* Clauses of one rank may come in either order. */
    bool repeats;
} clauses[] = {
    {"from", read_from, 1, false},     {"join", read_join, 2, true},
    {"window", read_window, 3, false}, {"where", read_where, 3, false},
    {"group", read_group, 4, false},   {"anomaly", read_anomaly, 5, false},
    {"having", read_having, 6, false}, {"order", read_order, 7, false},
    {"limit", read_limit, 7, false},   {"sample", read_sample, 8, false},
};

static const char *advice_after(const struct clause *last) {
    if (!last)
        return "put commas between columns, and \"as\" before a name";
    if (last->read == read_limit)
        return "\"limit\" takes one number, and there is no offset";
    if (last->read == read_window)
        return "write a unit with no space, as in \"window 5m\"";
    if (last->read == read_where || last->read == read_having)
        return "put a string in quotes, and write a name that has spaces as e[\"a name\"]";
    return NULL;
}

static void read_clauses(struct lexer *lexer, struct query *query) {
    bool seen[COUNT_OF(clauses)] = {false};
    for (const struct clause *last = NULL; lexer->kind != TOKEN_END;) {
        size_t i = 0;
        while (i < COUNT_OF(clauses) && !lexer_at(lexer, clauses[i].keyword))
            i++;
        if (i == COUNT_OF(clauses))
            lexer_refuse(lexer, "a clause or the end of the query",
                         lexer->token.data[0] == '-' ? NULL : advice_after(last));
        if (seen[i] && !clauses[i].repeats)
            refuse(lexer_place(lexer), "a query can have only one \"%s\"", clauses[i].keyword);
        if (last && clauses[i].rank < last->rank)
            refuse(lexer_place(lexer), "\"%s\" must come before \"%s\"", clauses[i].keyword,
                   last->keyword);
        seen[i] = true;
        last = &clauses[i];
        lexer_take(lexer);
        last->read(lexer, query);
    }
}

static void read_select(struct lexer *lexer, struct query *query) {
    if (!lexer_accept(lexer, "select"))
        lexer_refuse(lexer, "\"select\"", "try \"select * where status == 500\"");
    const struct lexer ahead = lexer_ahead(lexer);
    if (lexer_at(lexer, "distinct") && starts_operand(&ahead) && !lexer_at(&ahead, "where"))
        refuse(lexer_place(lexer), "there is no \"select distinct\"; try \"select x group by x\"");
    query->select = read_items(lexer);
}

const struct query *parse_query(const struct source *source) {
    struct lexer lexer = lexer_new(source);
    struct query *query = arena_alloc(source->build->arena, sizeof *query);
    query->limit = NO_LIMIT;
    if ((lexer_at(&lexer, "true") || lexer_at(&lexer, "false")) &&
        lexer_ahead(&lexer).kind == TOKEN_END) {
        ARENA_PUSH(source->build->arena, query->select.list, query->select.count)->node =
            node_finish(node_new(NODE_STAR, lexer_place(&lexer)));
        query->where = node_literal(lexer_place(&lexer), value_of_bool(lexer_at(&lexer, "true")));
        return query;
    }
    read_select(&lexer, query);
    read_clauses(&lexer, query);
    return query;
}

static void expect_end(const struct lexer *lexer, const char *advice) {
    if (lexer->kind != TOKEN_END)
        lexer_refuse(lexer, "the end", advice);
}

static const struct node *parse_all(const struct source *source,
                                    const struct node *(*read)(struct lexer *)) {
    struct lexer lexer = lexer_new(source);
    const struct node *node = read(&lexer);
    expect_end(&lexer, "put a string in quotes, and write a name that has spaces as e[\"a name\"]");
    return node;
}

const struct node *parse_expression(const struct source *source) {
    return parse_all(source, read_expression);
}

const struct node *parse_condition(const struct source *source) {
    return parse_all(source, read_condition);
}

struct items parse_items(const struct source *source) {
    struct lexer lexer = lexer_new(source);
    const struct items items = read_items(&lexer);
    expect_end(&lexer, advice_after(NULL));
    return items;
}
