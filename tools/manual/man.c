/* A man page: the program's fixed text, with what the tables say in place of its line "@". */
#include <ctype.h>
#include <string.h>

#include "jobvitals/version.h"
#include "manual.h"

#define PLACE_OF_TABLES "\n@\n"

static void write_character(struct buffer *out, char character)
{
    static const char special[] = "\\-'~|";
    static const char *const escapes[] = {"\\e", "\\-", "\\(aq", "\\(ti", "|\\:"};
    const char *found = strchr(special, character);
    if (found)
        buffer_printf(out, "%s", escapes[found - special]);
    else
        buffer_append_byte(out, (unsigned char)character);
}

/* What stands between backquotes becomes bold. */
static void write_text(struct buffer *out, const char *text)
{
    bool is_bold = false;
    buffer_printf(out, "\\&");
    for (; *text; text++) {
        if (*text == '`')
            buffer_printf(out, (is_bold = !is_bold) ? "\\fB" : "\\fR");
        else if (*text == '\n')
            buffer_printf(out, "\n\\&");
        else
            write_character(out, *text);
    }
    buffer_append_byte(out, '\n');
}

/* What is typed as it stands is bold, and placeholders are italic. */
static void write_syntax(struct buffer *out, const char *syntax)
{
    int font = 'R';
    for (const char *at = syntax; *at; at++) {
        bool is_placeholder = isupper((unsigned char)*at) && (at == syntax || at[-1] != '-');
        int wanted = is_placeholder ? 'I' : isalpha((unsigned char)*at) || *at == '-' ? 'B' : 'R';
        if (wanted != font)
            buffer_printf(out, "\\f%c", font = wanted);
        write_character(out, *at);
    }
    buffer_printf(out, "\\fR\n");
}

static void write_usages(struct buffer *out, const char *invocation,
                         const struct cli_command *command)
{
    string_list usages = help_usages(invocation, command);
    EACH (usage, usages) {
        buffer_printf(out, "%s", usage == usages.items ? "" : ".br\n");
        write_syntax(out, *usage);
    }
}

static void write_description(struct buffer *out, const struct cli_command *command)
{
    write_text(out, command->about);
    if (command->example) {
        buffer_printf(out, ".IP\n.EX\n");
        write_text(out, command->example);
        buffer_printf(out, ".EE\n");
    }
}

static void write_options(struct buffer *out, const struct cli_command *command)
{
    option_list options = command_line_options(command);
    EACH (option, options) {
        buffer_printf(out, option_is_heading(*option) ? ".PP\n" : ".TP\n");
        if (!option_is_heading(*option))
            write_syntax(out, help_term(*option));
        write_text(out, help_description(*option));
    }
    free(options.items);
}

static void write_commands(struct buffer *out, const struct page *program)
{
    buffer_printf(out, ".SH COMMANDS\n.PD 0\n");
    EACH (page, program->children) {
        buffer_printf(out, ".TP 10\n.B %s\n", (*page)->name);
        write_text(out, (*page)->purpose);
    }
    buffer_printf(out, ".PD\n");
    EACH (page, program->children) {
        const struct cli_command *command = (*page)->command;
        if (!command)
            continue;
        buffer_printf(out, ".SS %s\n", (*page)->name);
        write_usages(out, alloc_format("%s %s", program->name, (*page)->name), command);
        buffer_printf(out, ".PP\n");
        write_description(out, command);
        write_options(out, command);
    }
}

void man_write(struct buffer *out, const page_list *pages, const char *fixed)
{
    const struct page *program = pages->items[0];
    const char *place = strstr(fixed, PLACE_OF_TABLES);
    buffer_printf(out, ".nr HY 0\n.TH ");
    for (const char *letter = program->name; *letter; letter++)
        buffer_append_byte(out, (unsigned)toupper((unsigned char)*letter));
    buffer_printf(out, " 1 \"\" \"jobvitals " JOBVITALS_VERSION "\" \"User Commands\"\n.ad l\n");
    buffer_printf(out, "%.*s\n.SH SYNOPSIS\n", (int)(place - fixed), fixed);
    write_usages(out, program->name, program->command);
    buffer_printf(out, ".SH DESCRIPTION\n");
    write_description(out, program->command);
    buffer_printf(out, ".SH OPTIONS\n");
    write_options(out, program->command);
    if (program->children.count)
        write_commands(out, program);
    buffer_printf(out, "%s", place + strlen(PLACE_OF_TABLES));
}
