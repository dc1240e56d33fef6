/* The functions behind conditions. */
#include "libcommon/json/canonical.h"
#include "libcommon/json/walk.h"
#include "mql/code/functions.h"
#include "mql/code/memo.h"
#include "mql/code/regex.h"
#include "mql/code/text_form.h"

enum relation { LESS = 1, EQUAL = 2, GREATER = 4, UNRELATED = 0 };

static enum relation relation_of(int order) {
    return order < 0 ? LESS : order == 0 ? EQUAL : GREATER;
}

static void note_mixture(const struct instruction *at, struct value a, struct value b) {
    if ((value_is_number(a) && value_is_string(b)) || (value_is_string(a) && value_is_number(b)))
        hint_raise(at->detail);
}

static enum relation relate(const struct instruction *at, struct value a, struct value b) {
    if (value_is_number(a) && value_is_number(b))
        return relation_of(number_compare(number_of(a), number_of(b)));
    if (value_is_string(a) && value_is_string(b))
        return relation_of(string_compare(a, b));
    note_mixture(at, a, b);
    return UNRELATED;
}

static inline bool are_equal(struct machine *machine, const struct instruction *at, struct value a,
                             struct value b) {
    if (value_is_number(a) && value_is_number(b))
        return number_compare(number_of(a), number_of(b)) == 0;
    note_mixture(at, a, b);
    return value_equals(a, b, &machine->spare[0]);
}

static struct value equal(struct machine *machine, const struct instruction *at) {
    return value_of_bool(are_equal(machine, at, ARG(0), ARG(1)));
}

static struct value unequal(struct machine *machine, const struct instruction *at) {
    return value_of_bool(!are_equal(machine, at, ARG(0), ARG(1)));
}

static struct value less(struct machine *machine, const struct instruction *at) {
    return value_of_bool(relate(at, ARG(0), ARG(1)) & LESS);
}

static struct value at_most(struct machine *machine, const struct instruction *at) {
    return value_of_bool(relate(at, ARG(0), ARG(1)) & (LESS | EQUAL));
}

static struct value greater(struct machine *machine, const struct instruction *at) {
    return value_of_bool(relate(at, ARG(0), ARG(1)) & GREATER);
}

static struct value at_least(struct machine *machine, const struct instruction *at) {
    return value_of_bool(relate(at, ARG(0), ARG(1)) & (GREATER | EQUAL));
}

static struct value between(struct machine *machine, const struct instruction *at) {
    return value_of_bool((relate(at, ARG(0), ARG(1)) & (GREATER | EQUAL)) &&
                         (relate(at, ARG(0), ARG(2)) & (LESS | EQUAL)));
}

static struct value in_list(struct machine *machine, const struct instruction *at) {
    for (uint32_t i = 1; i < at->count; i++)
        if (are_equal(machine, at, ARG(0), ARG(i)))
            return value_of_bool(true);
    return value_of_bool(false);
}

static struct value in_set(struct machine *machine, const struct instruction *at) {
    const struct value_set *set = at->detail;
    const struct value value = ARG(0);
    if (value_is_number(value) ? set->has_strings && !set->has_numbers
                               : value_is_string(value) && set->has_numbers && !set->has_strings)
        hint_raise(set->mixed);
    return value_of_bool(table_find(&set->members, canonical_key(&value, 1, &machine->spare[0])));
}

static bool holds_text_of(struct machine *machine, struct text haystack, struct value value) {
    if (value_is_null(value))
        return false;
    const struct text needle = text_form(value, &machine->spare[1]);
    return memmem(haystack.data, haystack.length, needle.data, needle.length);
}

static struct value contains(struct machine *machine, const struct instruction *at) {
    if (value_is_null(ARG(0)))
        return value_of_bool(false);
    const struct text haystack = text_form(ARG(0), &machine->spare[0]);
    if (ARG(1).kind != VALUE_ARRAY)
        return value_of_bool(holds_text_of(machine, haystack, ARG(1)));
    struct value key, member;
    for (struct walk walk = walk_start(ARG(1)); walk_next(&walk, &key, &member);)
        if (holds_text_of(machine, haystack, member))
            return value_of_bool(true);
    return value_of_bool(false);
}

static bool matches_text(struct machine *machine, const struct instruction *at, struct text text) {
    const size_t place = (size_t)(at - machine->program->code);
    const uint64_t bit = place < 64 ? UINT64_C(1) << place : 0;
    struct verdicts *verdicts = machine->memo && bit ? memo_about(machine->memo, text, bit) : NULL;
    if (verdicts && verdicts->known & bit)
        return verdicts->matched & bit;
    const bool matched = match_regex(machine, at, &(struct search){.subject = text});
    if (verdicts && !machine->fault) {
        verdicts->known |= bit;
        verdicts->matched |= matched ? bit : 0;
    }
    return matched;
}

static struct value matches(struct machine *machine, const struct instruction *at) {
    return value_of_bool(!value_is_null(ARG(0)) &&
                         matches_text(machine, at, text_form(ARG(0), &machine->spare[0])));
}

static struct value is_null_or_false(struct machine *machine, const struct instruction *at) {
    return value_of_bool(ARG(0).kind <= VALUE_FALSE);
}

static struct value is_true(struct machine *machine, const struct instruction *at) {
    if (ARG(0).kind > VALUE_TRUE)
        hint_raise(at->detail);
    return value_of_bool(ARG(0).kind == VALUE_TRUE);
}

static struct value is_present(struct machine *machine, const struct instruction *at) {
    return value_of_bool(ARG(0).kind != VALUE_MISSING);
}

/* A regex on a small allowance gets the usual one for an odd event, but not for many. */
static bool may_borrow(struct machine *machine) {
    enum { LOAN = 1000, MOST_DEBT = 10 * LOAN };
    const bool may =
        machine->regex_allowance < USUAL_REGEX_ALLOWANCE && machine->regex_debt + LOAN <= MOST_DEBT;
    machine->regex_debt += may ? LOAN : 0;
    return may;
}

bool match_regex(struct machine *machine, const struct instruction *at, struct search *search) {
    enum regex_result result =
        regex_match(at->detail, &machine->matcher, search, machine->regex_allowance);
    machine->regex_debt -= machine->regex_debt > 0;
    if (result == REGEX_GAVE_UP && may_borrow(machine))
        result = regex_match(at->detail, &machine->matcher, search, USUAL_REGEX_ALLOWANCE);
    if (result == REGEX_GAVE_UP)
        machine->fault = "a regex backtracked too far on it";
    return result == REGEX_MATCH;
}

const struct function comparison_functions[] = {
    {"==", equal, 2, 2, true},
    {"!=", unequal, 2, 2, true},
    {"<", less, 2, 2, true},
    {"<=", at_most, 2, 2, true},
    {">", greater, 2, 2, true},
    {">=", at_least, 2, 2, true},
    {"between", between, 3, 3, true},
    {"in", in_list, 2, ANY_NUMBER, true},
    {"==+", contains, 2, 2, false},
    {"==~", matches, 2, 2, false},
    {"not", is_null_or_false, 1, 1, false},
    {0},
};

const struct function in_set_function = {.name = "in", .run = in_set};
const struct function is_true_function = {.name = "is_true", .run = is_true};
const struct function is_present_function = {.name = "is_present", .run = is_present};
