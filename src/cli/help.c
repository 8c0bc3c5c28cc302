#include "cli/help.h"

#include "render/columns_text.h"

/* Long options line up, whether or not a letter precedes them. */
#define LETTER_WIDTH (sizeof "-x, " - 1)
/* An option that reaches past this column has its description on the next line. */
#define LAST_COLUMN 26
#define GAP 2

string_list help_usages(const char *invocation, const struct cli_command *command)
{
    string_list usages = {0};
    for (const struct cli_command *action = command->actions; action && action->name; action++)
        *ARRAY_ADD(usages) = alloc_format("%s %s %s", invocation, action->name, action->usage);
    if (!command->actions)
        *ARRAY_ADD(usages) = alloc_format("%s %s", invocation, command->usage);
    return usages;
}

char *help_term(const struct cli_option *option)
{
    struct buffer term = {0};
    if (option->letter)
        buffer_printf(&term, "-%c%s", option->letter, option->name ? ", " : "");
    if (option->name)
        buffer_printf(&term, "--%s", option->name);
    if (option->placeholder)
        buffer_printf(&term, option->value_is_optional ? "[=%s]" : " %s", option->placeholder);
    return term.bytes;
}

char *help_description(const struct cli_option *option)
{
    struct buffer text = {0};
    if (option->parse == option_parse_choice || option->parse == option_parse_index) {
        char *choices = option_spell_choices(option->words, "");
        buffer_printf(&text, "%s%s", choices, *option->help ? " " : "");
        free(choices);
    }
    buffer_printf(&text, "%s%s", option->help, option->is_repeatable ? "; may be repeated" : "");
    if (option->by_default)
        buffer_printf(&text, " (default: %s)", option->by_default);
    return text.bytes;
}

static void write_term(struct buffer *out, const struct cli_option *option)
{
    char *term = help_term(option);
    buffer_printf(out, "  %*s%s", option->letter ? 0 : (int)LETTER_WIDTH, "", term);
    free(term);
}

static size_t description_column(const option_list *options)
{
    size_t column = 0;
    EACH (option, *options) {
        struct buffer term = {0};
        if (!option_is_heading(*option))
            write_term(&term, *option);
        column = term.length + GAP > column ? term.length + GAP : column;
        buffer_free(&term);
    }
    return column < LAST_COLUMN ? column : LAST_COLUMN;
}

static void write_options(struct buffer *out, const option_list *options)
{
    size_t column = description_column(options);
    EACH (option, *options) {
        if (option_is_heading(*option)) {
            buffer_printf(out, "\n%s\n", (*option)->help);
            continue;
        }
        buffer_printf(out, "%s", option == options->items ? "\n" : "");
        size_t start = out->length;
        write_term(out, *option);
        size_t used = out->length - start;
        bool fits = used + GAP <= column;
        buffer_printf(out, "%s%*s", fits ? "" : "\n", (int)(column - (fits ? used : 0)), "");
        char *description = help_description(*option);
        text_write_wrapped(out, description, column, TEXT_WIDTH);
        buffer_append_byte(out, '\n');
        free(description);
    }
}

void help_write(struct buffer *out, const char *invocation, const struct cli_command *command)
{
    string_list usages = help_usages(invocation, command);
    EACH (usage, usages)
        buffer_printf(out, "%-7s%s\n", usage == usages.items ? "Usage:" : "", *usage);
    string_list_free(&usages);
    buffer_append_byte(out, '\n');
    text_write_wrapped(out, command->about, 0, TEXT_WIDTH);
    buffer_printf(out, command->example ? "\n\n" : "\n");
    struct text rest = text_of(command->example ? command->example : "");
    for (struct text line; text_split(&rest, '\n', &line);)
        buffer_printf(out, "    %.*s\n", (int)line.length, line.start);
    option_list options = command_line_options(command);
    write_options(out, &options);
    free(options.items);
}
