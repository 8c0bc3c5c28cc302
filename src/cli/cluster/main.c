/* The cluster executable, which jobvitals starts for the commands that speak HTTP. */
#include <curl/curl.h>
#include <signal.h>

#include "cli/cluster/commands.h"

int main(int argc, char **argv)
{
    cli_start("jobvitals");
    signal(SIGPIPE, SIG_IGN);
    curl_global_init(CURL_GLOBAL_DEFAULT);
    const struct cli_command *command = argc > 1 ? cluster_command_named(argv[1]) : NULL;
    if (!command)
        cli_usage_error("jobvitals-cluster is started by jobvitals");
    cli_run(argv[1], command, argc - 1, argv + 1);
}
