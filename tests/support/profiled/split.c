/* profiled_split mixed|phases CPU_MS: spends 70% of that CPU time in heavy() and 30% in light(),
 * in ten turns each or one after the other. */
#include <stdlib.h>
#include <string.h>

#include "spin.h"

DISTINCT static void heavy(double cpu_ms)
{
    spin(cpu_ms * 0.7);
}

DISTINCT static void light(double cpu_ms)
{
    spin(cpu_ms * 0.3);
}

int main(int count, char **arguments)
{
    if (count != 3)
        return 2;
    int turns = strcmp(arguments[1], "phases") == 0 ? 1 : 10;
    double turn_ms = strtod(arguments[2], NULL) / turns;
    for (int turn = 0; turn < turns; turn++) {
        heavy(turn_ms);
        light(turn_ms);
    }
    return 0;
}
