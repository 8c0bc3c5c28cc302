/* The cluster executable, to which jobvitals hands the commands that speak HTTP. */
#include <curl/curl.h>
#include <signal.h>
#include <string.h>

#include "cli/cluster/commands.h"

static const struct {
    const char *name;
    int (*run)(int argc, char **argv);
} commands[] = {
    {"agent", command_agent},
    {"push", command_push},
    {"serve", command_serve},
    {"grafana", command_grafana},
};

int main(int argc, char **argv)
{
    cli_start("jobvitals");
    signal(SIGPIPE, SIG_IGN);
    curl_global_init(CURL_GLOBAL_DEFAULT);
    for (size_t i = 0; argc > 1 && i < COUNT_OF(commands); i++) {
        if (strcmp(argv[1], commands[i].name) == 0) {
            cli_set_command(commands[i].name);
            cli_exit(commands[i].run(argc - 1, argv + 1));
        }
    }
    cli_usage_error("jobvitals-cluster is started by jobvitals");
}
