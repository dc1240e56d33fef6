/* The sample clause: a percentage, or a JSON object. */
#include "libcommon/event/parser.h"
#include "libcommon/json/number.h"
#include "libcommon/json/string.h"
#include "libcommon/json/walk.h"
#include "mql/lang/grammar.h"

enum { USUAL_FACTOR = 10000 };

static void read_percentage(struct lexer *lexer, struct sample_clause *sample) {
    const struct lexer start = *lexer;
    const struct text number = lexer_take_run(lexer, "%");
    const bool numeral =
        number.length > 0 && strspn(number.data, "0123456789.") == number.length &&
        memchr(number.data, '.', number.length) == memrchr(number.data, '.', number.length);
    const double percent = numeral ? number_real(number_parse(number)) : -1;
    if (percent < 0 || percent > 100 || !lexer_accept(lexer, "%"))
        lexer_refuse(&start, "a JSON object or a share from 0% to 100%", "try \"sample 5%\"");
    *sample = (struct sample_clause){SAMPLE_RANDOM, percent, 100, .salt = 0};
}

static struct value read_object(struct lexer *lexer, struct place *place) {
    const char *brace = strchr(lexer->token.data, '}');
    if (!brace)
        refuse(lexer_place(lexer), "this object needs a closing }");
    *place = (struct place){lexer->source, lexer_take_until(lexer, brace + 1)};
    char *json = arena_alloc(lexer_arena(lexer), place->text.length);
    for (size_t i = 0; i < place->text.length; i++)
        json[i] = place->text.data[i] == '\'' ? '"' : place->text.data[i];
    struct parser parser = {.max_depth = DEEPEST_QUERY};
    const struct value object = parser_read(&parser, (struct text){json, place->text.length});
    if (object.kind != VALUE_OBJECT)
        refuse(*place, "this is not JSON; try {\"strategy\": \"RANDOM\", \"threshold\": 100}");
    return object;
}

static struct value number_member(struct place place, struct value object, const char *name,
                                  int64_t fallback) {
    const struct value value = json_get(object, name);
    if (!value_is_null(value) && !value_is_number(value))
        refuse(place, "\"%s\" must be a number", name);
    return value_is_null(value) ? value_of_int(fallback) : number_of(value);
}

static struct nodes read_keys(struct place place, struct value list) {
    struct arena *arena = place.source->build->arena;
    struct nodes keys = {0};
    struct value none, key;
    if (!value_is_null(list) && list.kind != VALUE_ARRAY)
        refuse(place, "\"keys\" must be an array of names, as in [\"user\"]");
    for (struct walk walk = walk_start(list); walk_next(&walk, &none, &key);) {
        if (!value_is_string(key))
            refuse(place, "\"keys\" must be an array of names, as in [\"user\"]");
        const struct text name = string_copy_content(key, arena);
        *ARENA_PUSH(arena, keys.list, keys.count) = node_key(place, name);
    }
    return keys;
}

static void read_strategy(struct place place, struct value name, struct sample_clause *sample) {
    static const char *const names[] = {
        [SAMPLE_RANDOM] = "RANDOM", [SAMPLE_RPS] = "RPS", [SAMPLE_STICKY] = "STICKY"};
    for (uint32_t i = SAMPLE_RANDOM; i <= SAMPLE_STICKY; i++)
        if (value_is_string(name) && text_equals(string_body(name), text_of(names[i])))
            sample->strategy = i;
    if (sample->strategy == SAMPLE_ALL)
        hint_raise(hint_new(place.source->build->hints,
                            "this sample keeps every event, since its \"strategy\" is not "
                            "\"RANDOM\", \"RPS\" or \"STICKY\", in capitals"));
}

void read_sample(struct lexer *lexer, struct query *query) {
    struct sample_clause *sample = &query->sample;
    if (lexer->token.data[0] != '{') {
        read_percentage(lexer, sample);
        return;
    }
    struct place place;
    const struct value object = read_object(lexer, &place);
    const struct value salt = number_member(place, object, "salt", 0);
    if (salt.kind != VALUE_INT)
        refuse(place, "\"salt\" must be a whole number");
    *sample = (struct sample_clause){
        .threshold = number_real(number_member(place, object, "threshold", USUAL_FACTOR)),
        .factor = number_real(number_member(place, object, "factor", USUAL_FACTOR)),
        .salt = salt.integer,
        .keys = read_keys(place, json_get(object, "keys")),
        .extrapolate = json_get(object, "extrapolate").kind == VALUE_TRUE,
    };
    read_strategy(place, json_get(object, "strategy"), sample);
}
