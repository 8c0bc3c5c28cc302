/* faulty COMMAND overflow|heap|leak: makes that mistake when SIGTERM comes, as a server might. */
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char *volatile block;

int main(int count, char **arguments)
{
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGTERM);
    sigprocmask(SIG_BLOCK, &wanted, NULL);
    puts("ready");
    fflush(stdout);
    int number = sigwaitinfo(&wanted, NULL);
    const char *mistake = arguments[count - 1];
    if (strcmp(mistake, "overflow") == 0)
        return printf("%d\n", INT_MAX - count + number);
    block = calloc(1, 1);
    if (strcmp(mistake, "heap") == 0)
        return block[number];
    /* A register may still point to the last block, but not to all. */
    for (int i = 0; strcmp(mistake, "leak") == 0 && i < 100; i++)
        block = calloc(1, 1);
    return 0;
}
