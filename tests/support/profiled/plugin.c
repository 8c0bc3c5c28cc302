/* A library for dlopen, built once for each name of PLUGIN_WORK. */
#include "spin.h"

DISTINCT static void PLUGIN_WORK(double cpu_ms)
{
    spin(cpu_ms);
}

void plugin_run(double cpu_ms)
{
    PLUGIN_WORK(cpu_ms);
}
