#include "libcommon/cli/options.h"

#include "tests/unit/unit.h"

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

static struct config {
    bool help;
    const char *name;
    struct strings args;
    int64_t count, memory, idle, cpu, workers[2];
} config;

static const struct option_spec specs[] = {
    {"help", OPT_FLAG, offsetof(struct config, help), .help = "show this"},
    {"name", OPT_STRING, offsetof(struct config, name), "NAME", .fallback = "job"},
    {"arg", OPT_STRINGS, offsetof(struct config, args), .placeholder = "K=V"},
    {"X", OPT_STRINGS, offsetof(struct config, args), .placeholder = "K=V"},
    {"count", OPT_COUNT, offsetof(struct config, count), "N", .least = 1, .most = 10},
    {"memory", OPT_SIZE, offsetof(struct config, memory), "SIZE", "1M", .least = 1000,
     .most = 1 << 30},
    {"idle", OPT_DURATION, offsetof(struct config, idle), "DUR", "5s", .least = 100,
     .most = 7200000, .endless = "never"},
    {"cpu", OPT_DECIMAL, offsetof(struct config, cpu), "N", .least = 50, .most = 64000},
    {"workers", OPT_RANGE, offsetof(struct config, workers), "N", .least = 2},
    {0},
};
static const struct option_group groups[] = {{specs, &config}, {0}};

static struct arena arena;
static struct strings operands;

/* Starts afresh, and returns the error message, or "" if there is none. */
static const char *parse(const char *const *words) {
    static struct error err;
    arena_reset(&arena);
    config = (struct config){0};
    operands = (struct strings){0};
    options_set_defaults(groups[0]);
    struct command_line line = {.next = words, .arena = &arena};
    return options_read_all(&line, groups, &operands, &err) < 0 ? err.message : "";
}

static void assert_strings(struct strings actual, const char *const *expected) {
    for (size_t i = 0; i < actual.count; i++)
        assert_string_equal(actual.items[i], expected[i] ? expected[i] : "(no more)");
    assert_null(expected[actual.count]);
}

TEST(test_what_is_not_given_has_its_default_or_is_unset) {
    assert_string_equal(parse(WORDS(NULL)), "");
    assert_false(config.help);
    assert_string_equal(config.name, "job");
    assert_int_equal(config.args.count, 0);
    assert_int_equal(config.memory, 1 << 20);
    assert_int_equal(config.idle, 5000);
    assert_int_equal(config.count, OPTION_UNSET);
    assert_int_equal(config.workers[0], OPTION_UNSET);
    assert_int_equal(config.workers[1], OPTION_UNSET);
}

TEST(test_values_follow_or_are_attached_and_the_last_wins) {
    assert_string_equal(parse(WORDS("-h", "--count=1", "--count", "10", "--name", "--help",
                                    "--memory=64K", "--idle", "never", "--cpu=0.5", "--workers",
                                    "2:8", "--arg=a=b c", "--arg=", "--arg", "--")),
                        "");
    assert_true(config.help);
    assert_string_equal(config.name, "--help");
    assert_int_equal(config.count, 10);
    assert_int_equal(config.memory, 65536);
    assert_int_equal(config.idle, INT64_MAX);
    assert_int_equal(config.cpu, 500);
    assert_true(config.workers[0] == 2 && config.workers[1] == 8);
    assert_strings(config.args, WORDS("a=b c", "", "--"));
    assert_string_equal(parse(WORDS("--workers=3")), "");
    assert_true(config.workers[0] == 3 && config.workers[1] == 3);
}

TEST(test_a_letter_takes_one_dash_and_its_value_follows_or_is_attached) {
    assert_string_equal(parse(WORDS("-X", "a=b", "-Xc=d e", "-Xf", "-X", "-X", "--", "-X")), "");
    assert_strings(config.args, WORDS("a=b", "c=d e", "f", "-X"));
    assert_strings(operands, WORDS("-X"));
}

TEST(test_operands_may_start_with_a_dash) {
    assert_string_equal(parse(WORDS("-", "", "-1", "-.5", "--count=2", "-- note\nselect *",
                                    "-a < 0", "--", "--help", "--")),
                        "");
    assert_strings(operands,
                   WORDS("-", "", "-1", "-.5", "-- note\nselect *", "-a < 0", "--help", "--"));
    assert_true(config.count == 2 && !config.help);
}

TEST(test_reading_stops_at_each_operand_and_the_first_group_wins) {
    struct config inner = {0}, outer = {0};
    const struct option_group both[] = {{NULL, &inner}, {specs, &inner}, {specs, &outer}, {0}};
    struct command_line line = {.next = WORDS("--count=1", "window", "--count=2")};
    const char *operand;
    struct error err;
    assert_int_equal(options_read(&line, both, &operand, &err), 0);
    assert_string_equal(operand, "window");
    assert_true(inner.count == 1 && outer.count == 0);
    assert_int_equal(options_read(&line, both + 2, &operand, &err), 0);
    assert_null(operand);
    assert_true(inner.count == 1 && outer.count == 2);
}

TEST(test_mistakes_are_named) {
    static const char *const cases[][2] = {
        {"--coun=1", "unknown option --coun"},
        {"-xhelp", "unknown option -xhelp"},
        {"--X=a", "unknown option --X"},
        {"-count=1", "unknown option -count"},
        {"-X", "-X needs a value: -X K=V"},
        {"--help=yes", "--help takes no value"},
        {"--name", "--name needs a value: --name NAME"},
        {"--count=", "--count takes a whole number, not \"\""},
        {"--idle=5",
         "--idle takes a duration such as 500ms, 10s, 5m, 2h or 1d, or never, not \"5\""},
        {"--idle=forever",
         "--idle takes a duration such as 500ms, 10s, 5m, 2h or 1d, or never, not \"forever\""},
        {"--workers=2:x", "--workers takes a whole number or MIN:MAX, not \"x\""},
        {"--workers=8:2", "--workers has MIN above MAX"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(parse(WORDS(cases[i][0])), cases[i][1]);
}

TEST(test_bounds_are_given_as_the_user_would_type_them) {
    static const char *const cases[][2] = {
        {"--count=0", "--count must be more than 0"},
        {"--count=11", "--count must be at most 10"},
        {"--workers=1:4", "--workers must be at least 2"},
        {"--memory=999", "--memory must be at least 1000"},
        {"--memory=2G", "--memory must be at most 1G"},
        {"--idle=99ms", "--idle must be at least 100ms"},
        {"--idle=1d", "--idle must be at most 2h"},
        {"--cpu=0.01", "--cpu must be at least 0.05"},
        {"--cpu=65", "--cpu must be at most 64"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(parse(WORDS(cases[i][0])), cases[i][1]);
}

TEST(test_help_is_laid_out_in_two_columns) {
    static const struct option_spec rows[] = {
        {"strict", OPT_FLAG, .help = "stop at once"},
        {"late", OPT_DURATION, 0, "DUR", "5s",
         .help = "keep each window open until time has passed its end by this much"},
        {"X", OPT_STRINGS, 0, "K=V", .help = "has one dash"},
        {"a-rather-long-name", OPT_STRING, 0, "FILE", .help = "starts below"},
        {0},
    };
    struct buffer out = {0};
    options_help(&out, NULL);
    options_help(&out, rows);
    assert_text(
        buffer_text(&out),
        TEXT("    --strict               stop at once\n"
             "    --late DUR             keep each window open until time has passed its end\n"
             "                           by this much (default 5s)\n"
             "    -X K=V                 has one dash\n"
             "    --a-rather-long-name FILE\n"
             "                           starts below\n"));
    buffer_free(&out);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_what_is_not_given_has_its_default_or_is_unset),
        cmocka_unit_test(test_values_follow_or_are_attached_and_the_last_wins),
        cmocka_unit_test(test_a_letter_takes_one_dash_and_its_value_follows_or_is_attached),
        cmocka_unit_test(test_operands_may_start_with_a_dash),
        cmocka_unit_test(test_reading_stops_at_each_operand_and_the_first_group_wins),
        cmocka_unit_test(test_mistakes_are_named),
        cmocka_unit_test(test_bounds_are_given_as_the_user_would_type_them),
        cmocka_unit_test(test_help_is_laid_out_in_two_columns),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
