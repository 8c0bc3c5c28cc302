/* jobvitals mark: starts a named phase of the job that it runs in. */
#include <string.h>

#include "cli/cli.h"
#include "cli/commands.h"
#include "sampler/marks.h"

#define HINT "give one name; quote it if it has spaces"

static int mark(struct operands names)
{
    const char *name = names.items[0];
    if (!*name)
        cli_usage_error(HINT);
    if (strlen(name) > MARK_MAX_BYTES)
        cli_usage_error("a phase's name may have %d bytes", MARK_MAX_BYTES);
    struct error why;
    if (!marks_send(name, &why))
        cli_warn("%s; the phase \"%s\" is not marked", why.text, name);
    return EXIT_SUCCESS;
}

const struct cli_command mark_command = {
    .usage = "NAME",
    .about = "Starts a named phase, from inside a job that is being recorded. The phase before it "
             "ends. Without a monitor it warns and exits 0, so that a script runs with or without "
             "one.",
    .operands = {1, 1, HINT, .ends_options = true},
    .run = mark,
};
