#include "support/fixture.h"

#include <math.h>

#include "collect/prometheus_text.h"

static struct prometheus_line parse(const char *line)
{
    struct prometheus_line parsed;
    struct error why;
    assert_true(prometheus_parse_line(text_of(line), &parsed, &why));
    return parsed;
}

static void a_label_may_hold_quotes_braces_and_commas(void **state)
{
    (void)state;
    struct prometheus_line line = parse(" a:b { x = \"\\\"},\\\\\" ,y=\"\",}\t-1.5e3 1700000000");
    struct text name, value;
    assert_true(text_equals(line.name, "a:b"));
    assert_close(line.value, -1500);
    assert_true(prometheus_next_label(&line.labels, &name, &value));
    assert_true(text_equals(name, "x") && text_equals(value, "\\\"},\\\\"));
    assert_true(prometheus_next_label(&line.labels, &name, &value));
    assert_true(text_equals(name, "y") && !value.length);
    assert_false(prometheus_next_label(&line.labels, &name, &value));
}

static void comments_types_and_special_values_are_told_apart(void **state)
{
    (void)state;
    struct prometheus_line startless;
    struct error why;
    assert_true(prometheus_parse_line((struct text){0}, &startless, &why));
    assert_int_equal(startless.kind, PROMETHEUS_NOTHING);
    assert_int_equal(parse("").kind, PROMETHEUS_NOTHING);
    assert_int_equal(parse("# HELP a TYPE 1").kind, PROMETHEUS_NOTHING);
    assert_true(text_equals(parse("# TYPE a counter").type, "counter"));
    assert_true(isnan(parse("a NaN").value));
    assert_true(isinf(parse("a +Inf").value));
}

static void names_may_be_quoted_and_exemplars_may_follow(void **state)
{
    (void)state;
    struct prometheus_line line =
        parse("{\"a.b\"=\"1\", \"c.d\", e=\"2\"} 3 17.5 # {id=\"7\"} 9 1\r");
    struct text name, value;
    assert_true(text_equals(line.name, "c.d"));
    assert_close(line.value, 3);
    assert_close(line.timestamp, 17.5);
    assert_true(prometheus_next_label(&line.labels, &name, &value) && text_equals(name, "a.b"));
    assert_true(prometheus_next_label(&line.labels, &name, &value) && text_equals(name, "e"));
    assert_false(prometheus_next_label(&line.labels, &name, &value));
    assert_true(text_equals(parse("# TYPE \"c d\" gauge").name, "c d"));
    assert_true(isnan(parse("a 1 # {id=\"7\"} 9 1").timestamp));
}

static void a_line_that_is_cut_or_mistyped_is_refused(void **state)
{
    (void)state;
    static const char *const lines[] = {
        "a",        "a{",          "a{x",        "a{x=\"",   "a{x=\"\\",
        "a{x=1} 1", "a{}",         "a=1",        "a 1,5",    "a 1 kg",
        "a 1 2 3",  "{x=\"1\"} 1", "a{\"b\"} 1", "{\"\"} 1", "{\"a\",\"b\"} 1"};
    struct prometheus_line parsed;
    struct error why;
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        assert_false(prometheus_parse_line(text_of(lines[i]), &parsed, &why));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_label_may_hold_quotes_braces_and_commas),
        cmocka_unit_test(comments_types_and_special_values_are_told_apart),
        cmocka_unit_test(names_may_be_quoted_and_exemplars_may_follow),
        cmocka_unit_test(a_line_that_is_cut_or_mistyped_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
