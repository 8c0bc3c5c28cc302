/* What a table of options stores. tests/e2e/test_usage.py has the mistakes of real commands. */
#include <string.h>

#include "base/clock.h"
#include "cli/help.h"
#include "support/fixture.h"

static struct given {
    bool is_quiet, has_place;
    const char *name, *place, *colour;
    unsigned shape;
    int count;
    double price;
    int64_t interval_ns, age_ns, bytes;
    word_list tags;
} given;

static const struct cli_option amounts[] = {
    {OPTION_COUNT("count", "N", &given.count, 0, 9, "how many"), .by_default = "3"},
    {OPTION_NUMBER("price", "AMOUNT", &given.price, 0, 100, "of one")},
    {OPTION_SECONDS(NULL, &given.interval_ns, 0.01, 60, "between two"), .letter = 'i'},
    {OPTION_DURATION("age", &given.age_ns, "of the oldest"), .by_default = "2w"},
    {OPTION_SIZE("size", &given.bytes, KIB, "of all")},
    {0},
};

static const struct cli_option options[] = {
    {OPTION_FLAG("quiet", &given.is_quiet, "say less"), .letter = 'q'},
    {OPTION_FILE("name", &given.name, "the file")},
    {OPTION_FOLDER("place", &given.place, "a folder"), .value_is_optional = true,
     .given = &given.has_place},
    {OPTION_CHOICE("colour", "COLOUR", &given.colour, WORDS("red", "green", "blue"), "")},
    {OPTION_ENUM("shape", "SHAPE", &given.shape, WORDS("round", "flat"), "at the top"),
     .by_default = "flat"},
    {OPTION_LIST("tag", "TAG", &given.tags, "a label")},
    {OPTION_HEADING("Amounts:")},
    {OPTION_GROUP(amounts)},
    {0},
};

static const struct cli_command plain = {.usage = "[OPTION]... [FILE]",
                                         .about = "Does it.",
                                         .options = options,
                                         .operands = {0, 1, .hint = "give at most one file"}};
static const struct cli_command wrapper = {.options = options,
                                           .operands = {1, ANY_NUMBER, "", .ends_options = true}};

static struct cli_call call;
static struct error why;

/* The error, or "" if there is none. */
static const char *parse(const struct cli_command *command, const char *line)
{
    static char text[200], *words[20];
    int count = 0;
    snprintf(text, sizeof text, "program %s", line);
    for (char *rest = text; (words[count] = strtok_r(rest, " ", &rest));)
        count++;
    free(given.tags.items);
    given = (struct given){0};
    return command_line_parse(command, count, words, &call, &why) ? "" : why.text;
}

static void defaults_are_stored_and_are_not_given(void **state)
{
    (void)state;
    assert_string_equal(parse(&plain, ""), "");
    assert_true(given.count == 3 && given.age_ns == 14 * 86400 * NS_PER_SECOND && given.shape == 1);
    assert_true(!given.is_quiet && !given.has_place && !given.name && !call.operands.count);
}

static void each_kind_is_stored_in_its_unit(void **state)
{
    (void)state;
    assert_string_equal(parse(&plain, "-qi0.25 --count=0 --price 2.5 --age 1.5m --size 1.5KiB "
                                      "--colour blue --shape round --name a --tag x --tag y"),
                        "");
    assert_true(given.is_quiet && given.count == 0 && given.price == 2.5 && given.shape == 0);
    assert_true(given.interval_ns == 250 * NS_PER_MS && given.age_ns == 90 * NS_PER_SECOND);
    assert_int_equal(given.bytes, 1536);
    assert_string_equal(given.colour, "blue");
    assert_string_equal(given.name, "a");
    assert_int_equal(given.tags.count, 2);
    assert_string_equal(given.tags.items[1], "y");
}

static void sizes_are_in_powers_of_1024(void **state)
{
    (void)state;
    for (const char *const *line = WORDS("--size 2G", "--size 2gb", "--size 2GiB", "--size 2048M",
                                         "--size 2147483648", "--size 2147483648B");
         *line; line++) {
        assert_string_equal(parse(&plain, *line), "");
        assert_int_equal(given.bytes, 2 * GIB);
    }
}

static void a_name_may_be_shortened_and_the_last_value_counts(void **state)
{
    (void)state;
    assert_string_equal(parse(&plain, "--cou 1 file --coun 2"), "");
    assert_int_equal(given.count, 2);
    assert_string_equal(call.operands.items[0], "file");
    assert_string_equal(parse(&plain, "--co 1"),
                        "ambiguous option --co; did you mean --colour or --count?");
}

static void an_optional_value_must_follow_an_equals_sign(void **state)
{
    (void)state;
    assert_string_equal(parse(&plain, "--place here"), "");
    assert_true(given.has_place && !given.place && call.operands.count == 1);
    assert_string_equal(parse(&plain, "--place=here"), "");
    assert_string_equal(given.place, "here");
}

static void a_wrapped_command_keeps_its_own_options(void **state)
{
    (void)state;
    assert_string_equal(parse(&wrapper, "--count 1 ls -q --help"), "");
    assert_true(call.command == &wrapper && !given.is_quiet && call.operands.count == 3);
    assert_null(call.operands.items[3]);
}

static void an_unknown_letter_is_named_even_after_a_long_option(void **state)
{
    (void)state;
    assert_string_equal(parse(&plain, "--quiet -zq"), "unknown option -z");
}

static void help_is_given_whatever_follows(void **state)
{
    (void)state;
    assert_string_equal(parse(&plain, "a b -h --wrong"), "");
    assert_null(call.command);
}

static void the_help_is_made_from_the_table(void **state)
{
    (void)state;
    struct buffer help = {0};
    help_write(&help, "program", &plain);
    assert_string_equal(help.bytes,
                        "Usage: program [OPTION]... [FILE]\n\nDoes it.\n\n"
                        "  -q, --quiet          say less\n"
                        "      --name FILE      the file\n"
                        "      --place[=DIR]    a folder\n"
                        "      --colour COLOUR  red, green or blue\n"
                        "      --shape SHAPE    round or flat at the top (default: flat)\n"
                        "      --tag TAG        a label; may be repeated\n\nAmounts:\n"
                        "      --count N        how many (default: 3)\n"
                        "      --price AMOUNT   of one\n"
                        "  -i SECONDS           between two\n"
                        "      --age TIME       of the oldest (default: 2w)\n"
                        "      --size SIZE      of all\n");
    buffer_free(&help);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(defaults_are_stored_and_are_not_given),
        cmocka_unit_test(each_kind_is_stored_in_its_unit),
        cmocka_unit_test(sizes_are_in_powers_of_1024),
        cmocka_unit_test(a_name_may_be_shortened_and_the_last_value_counts),
        cmocka_unit_test(an_optional_value_must_follow_an_equals_sign),
        cmocka_unit_test(a_wrapped_command_keeps_its_own_options),
        cmocka_unit_test(an_unknown_letter_is_named_even_after_a_long_option),
        cmocka_unit_test(help_is_given_whatever_follows),
        cmocka_unit_test(the_help_is_made_from_the_table),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
