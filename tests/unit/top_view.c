#include <locale.h>
#include <stdlib.h>
#include <wchar.h>

#include "libcommon/base/utf8.h"
#include "mantis-cli/top/view.h"
#include "tests/unit/unit.h"

/* Single quotes stand for double ones. */
static void take(struct board *board, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
static void take(struct board *board, const char *format, ...) {
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    for (char *quote; (quote = strchr(text.data, '\''));)
        *quote = '"';
    json_t *load = message_parse(buffer_text(&text), &(struct error){0});
    assert_non_null(load);
    board_take(board, load);
    json_decref(load);
    buffer_free(&text);
}

#define NO_LOSSES "'rejected':0,'late':0,'dropped':0,'missed':0"

static void take_slow_job(struct board *board, int rate) {
    take(board,
         "{'jobId':'slow-1','state':'Launched','workers':5,'in':%d,'out':0.25,'lost':0,"
         "'lag':1234567,'bottleneck':2,'stages':["
         "{'stage':1,'workers':1,'commands':[['mantis-source','kafka','名\\u009b']],'in':%d,"
         "'out':999.6,'busy':0.02,'lag':1234567," NO_LOSSES "},"
         "{'stage':2,'workers':4,'reporting':3,'least':1,'most':4,'in':0,'out':0.25,'busy':0.99,"
         "'commands':[['mql','a\\n>1'],['mantis-sink']],'holding':'no room'," NO_LOSSES "}]}",
         rate, rate);
}

/* Round 3 is missed. */
static struct board sample_board(void) {
    static const int rates[] = {[1] = 0, [2] = 1, [4] = 6000, [5] = 12345};
    struct board board = board_new(BY_TROUBLE);
    for (size_t round = 1; round < COUNT_OF(rates); round += round == 2 ? 2 : 1) {
        board.round = (int64_t)round;
        take_slow_job(&board, rates[round]);
    }
    take(&board, "{'jobId':'calm-1','state':'Launched','workers':1,'in':0,'out':0,'lost':0}");
    take(&board,
         "{'jobId':'stuck-1','state':'Accepted','workers':1,'in':null,'out':null,"
         "'lag':null,'lost':null,'stages':[{'stage':1,'workers':1}],'waiting':"
         "'\\u001b[2J no agent has 16G of memory free, and none of them has 64 cores either'}");
    board_end_census(&board, 3);
    return board;
}

static struct buffer drawing(const struct view *view, const struct board *board) {
    struct buffer out = {0};
    view_draw(view, board, (struct news){"12:00:00", "The master is away"}, &out);
    *buffer_reserve(&out, 1) = '\0';
    return out;
}

static bool shows(const struct view *view, const struct board *board, const char *text) {
    struct buffer out = drawing(view, board);
    const bool is_there = strstr(out.data, text) != NULL;
    buffer_free(&out);
    return is_there;
}

TEST(test_a_job_whose_checkpoint_is_overdue_comes_first_and_is_counted) {
    struct board board = board_new(BY_TROUBLE);
    take(&board, "{'jobId':'a-2','state':'Launched','workers':1,'in':0,'out':0,'checkpoints':"
                 "{'number':41,'ageMs':1999,'bytes':1572864,'recoveries':2,'resumes':'a-1'}}");
    take(&board,
         "{'jobId':'b-1','state':'Launched','workers':1,'in':0,'out':0,'checkpoints':null}");
    take(&board, "{'jobId':'c-1','state':'Launched','workers':1,'in':0,'out':0,'checkpoints':"
                 "{'number':null,'overdue':true}}");
    board_end_census(&board, 3);
    struct buffer out = drawing(&(struct view){{.room = 62}, .height = 9}, &board);
    assert_string_equal(out.data,
                        "3 jobs, 1 overdue for a checkpoint                    12:00:00\n"
                        "  JOB, STAGE             WORKERS  IN/s OUT/s BUSY   LAG LOST/s\n"
                        "! c-1                          1     0     0\n"
                        "     checkpoint: overdue; none taken\n"
                        "  a-2                          1     0     0\n"
                        "     checkpoint: number 41, 1s ago, 1.5M; 2 recoveries;\n"
                        "     resumes a-1\n"
                        "  b-1                          1     0     0\n"
                        "q quit  s sort: trouble                   > holds its job back\n");
    buffer_free(&out);
    board_free(&board);
}

TEST(test_the_usual_screen_has_trouble_first_with_marks_reasons_and_dashes) {
    struct board board = sample_board();
    struct buffer out = drawing(&(struct view){{.room = 79}, .height = 13}, &board);
    assert_string_equal(
        out.data,
        "3 jobs, 1 waiting, 1 held back                                         12:00:00\n"
        "  JOB, STAGE              WORKERS  RANGE  IN/s          OUT/s BUSY   LAG LOST/s\n"
        "! stuck-1 (Accepted)            1            -              -          -      -\n"
        "     waiting: \\u001b[2J no agent has 16G of memory free, and none of them has\n"
        "     64 cores either\n"
        "   1                            1            -              -    -     -      -\n"
        "! slow-1                        5        12.3k    _. =#  0.25      1.23M      0\n"
        "   1 kafka \\u540d\\u009b         1        12.3k    _. =# 1.00k   2% 1.23M      0\n"
        " > 2 mql a >1 | mantis-s~     3/4    1:4     0    __ __  0.25  99%     -      0\n"
        "     autoscaler holding: no room\n"
        "  calm-1                        1            0        _     0                 0\n"
        "\n"
        "q quit  s sort: trouble                                    > holds its job back\n");
    buffer_free(&out);
    board_free(&board);
}

static void assert_fits(struct text lines, const struct view *view) {
    assert_int_equal(text_count(lines, '\n'), view->height);
    size_t width = 0;
    for (const char *at = lines.data; at < text_end(lines);) {
        const uint32_t character = utf8_next(&at);
        assert_true(character == '\n' || utf8_is_harmless(character));
        assert_true(character < 0x7F || view->pen.has_unicode);
        width = character == '\n' ? 0 : width + (size_t)wcwidth((wchar_t)character);
        assert_true(width <= view->pen.room);
    }
}

TEST(test_it_fits_any_size_and_gives_a_terminal_nothing_to_obey) {
    struct board board = sample_board();
    assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
    for (size_t room = 0; room < 220; room++)
        for (size_t height = 1; height < 24; height += 5) {
            const struct view view = {
                {room, .has_unicode = height % 2}, height, .is_stale = room % 3 == 0};
            struct buffer out = drawing(&view, &board);
            assert_fits(buffer_text(&out), &view);
            buffer_free(&out);
        }
    board_free(&board);
}

TEST(test_without_colour_the_bottleneck_is_still_bold) {
    struct board board = sample_board();
    struct view view = {{79, .has_styles = true, .has_colours = true}, .height = 24};
    assert_true(shows(&view, &board, "\033[1;31m>"));
    view.pen.has_colours = false;
    assert_true(shows(&view, &board, "\033[1m>"));
    assert_false(shows(&view, &board, "31m") || shows(&view, &board, "33m"));
    board_free(&board);
}

static void press(struct view *view, struct board *board, const char *bytes) {
    for (struct key_reader reader = {0}; *bytes; bytes++)
        view_press(view, board, key_read(&reader, *bytes));
}

/* Returns how many jobs it was asked for. */
static size_t serve(const struct view *view, struct board *board) {
    size_t count = 0;
    for (const struct board_job *job; (job = view_stalest(view, board)); count++)
        take(board, "{'jobId':'%s','in':%g,'stages':[{'stage':1},{'stage':2}]}", job->id,
             figure_of(job->load, "in"));
    return count;
}

TEST(test_thousands_of_jobs_are_scrolled_and_sorted_by_fetching_only_the_near_ones) {
    struct board board = board_new(BY_NAME);
    struct view view = {{.room = 79}, .height = 3 + 4 * 3};
    for (int i = 1; i <= 3000; i++)
        take(&board, "{'jobId':'j-%d','in':%d}", i, i % 1000);
    board_end_census(&board, 3000);
    assert_in_range(serve(&view, &board), 4, 13);
    press(&view, &board, "\033[A\033[6~\033[B");
    assert_true(shows(&view, &board, "LOST/s\n   1 ") && shows(&view, &board, "jobs 5-9"));
    press(&view, &board, "\033[F");
    assert_in_range(serve(&view, &board), 4, 30);
    assert_true(shows(&view, &board, "jobs 2997-3000"));
    press(&view, &board, "jjj\033[5~\033[1;5B\033[99999999999s");
    assert_true(shows(&view, &board, "jobs 2993-2996"));
    press(&view, &board, "\033s\033OC");
    assert_true(shows(&view, &board, "sort: in") && shows(&view, &board, "LOST/s\n  j-999 "));
    board_free(&board);
}

TEST(test_only_a_finished_census_drops_a_job) {
    struct board board = sample_board();
    const struct view view = {{.room = 79}, .height = 24};
    board_begin_census(&board);
    take_slow_job(&board, 1);
    assert_true(shows(&view, &board, "calm-1"));
    board_end_census(&board, 1);
    assert_false(shows(&view, &board, "calm-1"));
    assert_true(shows(&view, &board, "slow-1"));
    board_free(&board);
}

TEST(test_jobs_past_the_most_that_it_holds_are_counted) {
    enum { JOBS = MOST_JOBS + 100 };
    struct board board = board_new(BY_NAME);
    board_begin_census(&board);
    for (int i = 0; i < JOBS; i++)
        take(&board, "{'jobId':'a-%d'}", i);
    board_end_census(&board, JOBS);
    assert_int_equal(board.count, 50000);
    assert_int_equal(board.left_out, 100);
    board_free(&board);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_usual_screen_has_trouble_first_with_marks_reasons_and_dashes),
        cmocka_unit_test(test_a_job_whose_checkpoint_is_overdue_comes_first_and_is_counted),
        cmocka_unit_test(test_it_fits_any_size_and_gives_a_terminal_nothing_to_obey),
        cmocka_unit_test(test_without_colour_the_bottleneck_is_still_bold),
        cmocka_unit_test(
            test_thousands_of_jobs_are_scrolled_and_sorted_by_fetching_only_the_near_ones),
        cmocka_unit_test(test_only_a_finished_census_drops_a_job),
        cmocka_unit_test(test_jobs_past_the_most_that_it_holds_are_counted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
