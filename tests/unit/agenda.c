#include "libcommon/base/agenda.h"

#include "tests/unit/unit.h"

TEST(test_an_empty_agenda_has_nothing_due) {
    struct agenda agenda = {0};
    struct appointment only = {0};
    agenda_cancel(&agenda, &only);
    assert_null(agenda_first(&agenda));
    agenda_set(&agenda, &only, INT64_MIN);
    assert_int_equal(agenda_next_due(&agenda), INT64_MIN);
    agenda_cancel(&agenda, &only);
    agenda_cancel(&agenda, &only);
    assert_int_equal(agenda_next_due(&agenda), INT64_MAX);
    assert_null(agenda_first(&agenda));
    agenda_free(&agenda);
}

enum { APPOINTMENTS = 64 };

/* Ranks follow the index, so of those due together the first one found wins. */
static struct appointment *earliest(struct appointment *all, const bool *set) {
    struct appointment *first = NULL;
    for (size_t i = 0; i < APPOINTMENTS; i++)
        if (set[i] && (!first || all[i].due < first->due))
            first = &all[i];
    return first;
}

TEST(test_random_changes_agree_with_a_search_by_time_then_rank) {
    struct appointment all[APPOINTMENTS] = {0};
    bool set[APPOINTMENTS] = {0};
    struct agenda agenda = {0};
    struct random random = {2};
    for (size_t i = 0; i < APPOINTMENTS; i++)
        all[i].rank = i;
    for (int step = 0; step < 20000; step++) {
        const struct appointment *first = earliest(all, set);
        assert_ptr_equal(agenda_first(&agenda), first);
        assert_int_equal(agenda_next_due(&agenda), first ? first->due : INT64_MAX);
        const uint32_t action = random_below(&random, 6);
        const size_t i = action == 0 && first ? first->rank : random_below(&random, APPOINTMENTS);
        set[i] = action > 1;
        if (set[i])
            agenda_set(&agenda, &all[i], (int64_t)random_below(&random, 40) - 20);
        else
            agenda_cancel(&agenda, &all[i]);
        assert_int_equal(all[i].place != 0, set[i]);
    }
    agenda_free(&agenda);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_an_empty_agenda_has_nothing_due),
        cmocka_unit_test(test_random_changes_agree_with_a_search_by_time_then_rank),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
