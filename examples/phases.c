/* Names its phases, so that the summary and the report show what each one used:
 *
 *     cc phases.c -o phases $(pkg-config --cflags --libs jobvitals)
 *     jobvitals run -- ./phases
 */
#include <stdio.h>
#include <stdlib.h>

#include <jobvitals/jobvitals.h>

#define COUNT 1000000

/* The program runs just the same without a monitor. */
static void start_phase(const char *name)
{
    char why[200];
    if (jobvitals_mark(name, why, sizeof why) != 0)
        fprintf(stderr, "phase %s is not marked: %s\n", name, why);
}

static int compare(const void *left, const void *right)
{
    unsigned a = *(const unsigned *)left, b = *(const unsigned *)right;
    return (a > b) - (a < b);
}

int main(void)
{
    start_phase("fill");
    unsigned *numbers = malloc(COUNT * sizeof *numbers);
    if (!numbers)
        return EXIT_FAILURE;
    for (unsigned i = 0; i < COUNT; i++)
        numbers[i] = (unsigned)(i * 7919ULL % COUNT);

    start_phase("sort");
    qsort(numbers, COUNT, sizeof *numbers, compare);
    printf("median %u, with jobvitals %s\n", numbers[COUNT / 2], jobvitals_version());
    free(numbers);
    return EXIT_SUCCESS;
}
