/* The generator of man pages and shell completion. The build runs it, and it is not installed.
 * It ends within a moment, so it frees nothing. */
#pragma once

#include "cli/help.h"

/* The program itself, one of its commands, or one of a command's actions. */
struct page {
    const char *id; /* the words that lead to it, as in "jobvitals_grafana_export" */
    const char *name, *purpose;
    const struct cli_command *command; /* NULL for a command that this build lacks */
    option_list options;               /* all that it takes, without headings */
    ARRAY(struct page *) children;     /* those that the next word can choose */
};

/* The first is the program's own. */
typedef ARRAY(struct page *) page_list;

/* `fixed` is the part that no table gives: PROGRAM.man, complete.bash or complete.fish. */
void man_write(struct buffer *out, const page_list *pages, const char *fixed);
void bash_write(struct buffer *out, const page_list *pages, const char *fixed);
void zsh_write(struct buffer *out, const page_list *pages);
void fish_write(struct buffer *out, const page_list *pages, const char *fixed);
