/* The jobstats executable. */
#include "cli/cli.h"
#include "cli/jobstats/jobstats.h"

int main(int argc, char **argv)
{
    cli_start("jobstats");
    cli_run(NULL, &jobstats_command, argc, argv);
}
