/* A command's --help, and the parts of it that the man pages and completion share.
 * The caller frees what is returned. */
#pragma once

#include "base/buffer.h"
#include "cli/command_line.h"

/* `invocation` is what the user types to call the command, such as "jobvitals run". */
void help_write(struct buffer *out, const char *invocation, const struct cli_command *command);
/* One line for each action, or one for a command that has none. */
string_list help_usages(const char *invocation, const struct cli_command *command);
/* As in "-o, --output FILE". */
char *help_term(const struct cli_option *option);
/* Its sentence, with its choices, its default, and whether it may be repeated. */
char *help_description(const struct cli_option *option);
