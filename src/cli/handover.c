/* agent, push, serve and grafana live in an executable of their own, beside this one. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "cli/cli.h"

#define CLUSTER_EXECUTABLE "jobvitals-cluster"

int command_of_cluster(int argc, char **argv)
{
    (void)argc;
    struct error why;
    char *own = realpath("/proc/self/exe", NULL);
    if (!own) {
        error_system(&why, "cannot find out where jobvitals is installed");
        cli_fail(&why);
    }
    char *path = alloc_format("%.*s/" CLUSTER_EXECUTABLE, (int)(strrchr(own, '/') - own), own);
    argv[-1] = path;
    execv(path, argv - 1);
    if (errno == ENOENT)
        error_set(&why,
                  "%s needs %s, which this installation was built without; `make install` with "
                  "the headers of libcurl and libmicrohttpd adds it",
                  argv[0], path);
    else
        error_system(&why, "cannot run %s", path);
    cli_fail(&why);
}
