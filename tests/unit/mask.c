#include "libpublish/mask.h"

#include "tests/unit/unit.h"

static const char *names[] = {"card", "a.b", "x.y.z"};
static const struct strings keys = {names, COUNT_OF(names)};

/* In both texts, ' stands for ". */
static void expect(const char *event, const char *expected) {
    struct buffer in = {0}, out = {0};
    for (const char *at = event; *at; at++)
        buffer_append(&in, *at == '\'' ? "\"" : at, 1);
    mask_write(&out, keys, value_of_json(buffer_text(&in)));
    for (char *quote; (quote = memchr(out.data, '"', out.length));)
        *quote = '\'';
    assert_text(buffer_text(&out), text_of(expected));
    assert_true(!strstr(expected, "***") || mask_may_apply(keys, buffer_text(&in)));
    buffer_free(&in);
    buffer_free(&out);
}

TEST(test_a_value_of_any_kind_is_masked) {
    expect("{'card':1,'n':1e3}", "{'card':'***','n':1e3}");
    expect("{ 'card' : {'n':[1]} }", "{'card':'***'}");
    expect("{'card':null}", "{'card':'***'}");
}

TEST(test_every_spelling_and_every_repeat_is_masked) {
    expect("{'c\\u0061rd':1}", "{'c\\u0061rd':'***'}");
    expect("{'card':1,'card':2}", "{'card':'***','card':'***'}");
    expect("{'a':{'b':1},'a':{'b':2,'b':3}}", "{'a':{'b':'***'},'a':{'b':'***','b':'***'}}");
}

TEST(test_dots_are_masked_flat_nested_and_mixed) {
    expect("{'a.b':1,'a':{'b':2,'c':3}}", "{'a.b':'***','a':{'b':'***','c':3}}");
    expect("{'x.y':{'z':1},'x':{'y.z':2,'y':{'z':3}}}",
           "{'x.y':{'z':'***'},'x':{'y.z':'***','y':{'z':'***'}}}");
}

TEST(test_arrays_of_any_depth_hide_nothing) {
    expect("{'a':[1,{'b':2},[[{'b':3}]],[]]}", "{'a':[1,{'b':'***'},[[{'b':'***'}]],[]]}");
}

TEST(test_other_keys_are_left_alone) {
    const char *const events[] = {"{}", "{'cards':1,'car':2,'b':3,'':4,'n':'card'}",
                                  "{'n':{'card':1,'a':{'b':2}},'a':'b'}", "{'card\\u0000':1}"};
    for (size_t i = 0; i < COUNT_OF(events); i++)
        expect(events[i], events[i]);
    assert_false(mask_may_apply(keys, TEXT("{\"n\":1}")));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_value_of_any_kind_is_masked),
        cmocka_unit_test(test_every_spelling_and_every_repeat_is_masked),
        cmocka_unit_test(test_dots_are_masked_flat_nested_and_mixed),
        cmocka_unit_test(test_arrays_of_any_depth_hide_nothing),
        cmocka_unit_test(test_other_keys_are_left_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
