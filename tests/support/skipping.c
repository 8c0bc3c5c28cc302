/* skipping setup|hardware|nothing: one cmocka test that lacks this, for the test of CI's rule. */
#include <string.h>

#include "support/fixture.h"

static const char *lack;

static void lacks_something(void **state)
{
    (void)state;
    need(strcmp(lack, "setup") != 0, "%s is not installed", "a tool");
    need_hardware(strcmp(lack, "hardware") != 0, "a device");
}

int main(int count, char **arguments)
{
    lack = arguments[count - 1];
    const struct CMUnitTest tests[] = {cmocka_unit_test(lacks_something)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
