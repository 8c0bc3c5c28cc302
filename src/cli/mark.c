/* jobvitals mark: starts a named phase of the job that it runs in. */
#include <string.h>

#include "cli/cli.h"
#include "sampler/marks.h"

static const char help[] =
    "Usage: jobvitals mark NAME\n\n"
    "Starts a named phase, from inside a job that is being recorded. The phase before it ends.\n"
    "Without a monitor it warns and exits 0, so that a script runs with or without one.\n";

int command_mark(int argc, char **argv)
{
    static const struct option options[] = {{"help", no_argument, NULL, 'h'}, {0}};
    cli_next_option(argc, argv, "+", options, help);
    if (optind != argc - 1 || !*argv[optind])
        cli_usage_error("give one name; quote it if it has spaces");
    if (strlen(argv[optind]) > MARK_MAX_BYTES)
        cli_usage_error("a phase's name may have %d bytes", MARK_MAX_BYTES);
    struct error why;
    if (!marks_send(argv[optind], &why))
        cli_warn("%s; the phase \"%s\" is not marked", why.text, argv[optind]);
    return EXIT_SUCCESS;
}
