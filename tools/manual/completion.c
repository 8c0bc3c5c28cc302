/* Completion for bash, zsh and fish. */
#include <string.h>

#include "manual.h"

#define HEADER "# Completion of %s, made from its tables of options.\n\n"

/* Each word with `before` and `after` around it, and `joint` between them. */
static const char *join(const char *const *words, const char *before, const char *after,
                        const char *joint)
{
    struct buffer text = {0};
    for (size_t i = 0; words && words[i]; i++)
        buffer_printf(&text, "%s%s%s%s", i ? joint : "", before, words[i], after);
    return buffer_text(&text).start;
}

/* In single quotes, in a way that all three shells read alike. */
static const char *quote(const char *string)
{
    struct buffer text = {0};
    for (; *string; string++)
        buffer_printf(&text, *string == '\'' ? "'\"%c\"'" : "%c", *string);
    return alloc_format("'%s'", buffer_text(&text).start);
}

/* As in "-o" and "--output". It ends with NULL. */
static const char *const *spellings_of(const struct cli_option *option)
{
    const char **spellings = alloc_zeroed(3, sizeof *spellings), **next = spellings;
    if (option->letter)
        *next++ = alloc_format("-%c", option->letter);
    if (option->name)
        *next = alloc_format("--%s", option->name);
    return spellings;
}

static struct operand_rule operands_of(const struct page *page)
{
    return page->command ? page->command->operands : (struct operand_rule){0};
}

static const char *bash_offer(enum word_kind kind, const char *const *words)
{
    static const char *const kinds[] = {[WORD_OTHER] = "other",
                                        [WORD_CHOICE] = "choice",
                                        [WORD_FILE] = "file",
                                        [WORD_FOLDER] = "folder",
                                        [WORD_COMMAND] = "command"};
    return alloc_format("%s%s", kinds[kind], join(words, " ", "", ""));
}

static void bash_write_page(struct buffer *out, const struct page *page)
{
    struct operand_rule operands = operands_of(page);
    buffer_printf(out, "    %s)\n        names='", page->id);
    EACH (child, page->children)
        buffer_printf(out, "%s ", (*child)->name);
    buffer_printf(out, "' operand='%s' takes=(\n",
                  operands.most ? bash_offer(operands.kind, operands.words) : "");
    EACH (row, page->options) {
        const struct cli_option *option = *row;
        const char *value =
            alloc_format("]='%s%s'", option->value_is_optional ? "=" : "",
                         option->parse ? bash_offer(option->kind, option->words) : "");
        buffer_printf(out, "            %s\n", join(spellings_of(option), "[", value, " "));
    }
    buffer_printf(out, "        ) ;;\n");
}

void bash_write(struct buffer *out, const page_list *pages, const char *fixed)
{
    const char *program = pages->items[0]->name;
    buffer_printf(out, HEADER "_%s_describe() {\n    case $1 in\n", program, program);
    EACH (page, *pages)
        bash_write_page(out, *page);
    buffer_printf(out, "    *) names='' operand='' takes=() ;;\n    esac\n}\n");
    buffer_printf(out, "_%s() { _jobvitals_complete %s; }\n", program, program);
    buffer_printf(out, "complete -F _%s %s\n\n%s", program, program, fixed);
}

static const char *zsh_offer(enum word_kind kind, const char *const *words)
{
    if (kind == WORD_CHOICE)
        return alloc_format(":value:(%s)", join(words, "", "", " "));
    if (kind == WORD_FILE && words)
        return alloc_format(":file:_files -g \"*.(%s)(-.)\"", join(words, "", "", "|"));
    return kind == WORD_FILE      ? ":file:_files"
           : kind == WORD_FOLDER  ? ":folder:_files -/"
           : kind == WORD_COMMAND ? "::command:_normal"
                                  : ":value: ";
}

static void zsh_write_option(struct buffer *out, const struct cli_option *option)
{
    struct buffer description = {0};
    for (const char *at = help_description(option); *at; at++)
        buffer_printf(&description, strchr("[]", *at) ? "\\%c" : "%c", *at);
    const char *const *spellings = spellings_of(option);
    const char *excluded =
        option->is_repeatable ? "*" : alloc_format("(%s)", join(spellings, "", "", " "));
    for (const char *const *spelling = spellings; *spelling; spelling++) {
        const char *joint = !option->parse              ? ""
                            : option->value_is_optional ? "=-"
                            : (*spelling)[1] == '-'     ? "="
                                                        : "+";
        buffer_printf(
            out, " \\\n        %s",
            quote(alloc_format("%s%s%s[%s]%s%s", excluded, *spelling, joint, description.bytes,
                               option->value_is_optional ? ":" : "",
                               option->parse ? zsh_offer(option->kind, option->words) : "")));
    }
    buffer_free(&description);
}

static void zsh_write_page(struct buffer *out, const struct page *page)
{
    struct operand_rule operands = operands_of(page);
    buffer_printf(out, "__%s() {\n    local context state state_descr line\n", page->id);
    buffer_printf(out, "    local -A opt_args\n    _arguments -s -S%s",
                  operands.ends_options ? " -A '-*'" : "");
    EACH (option, page->options)
        zsh_write_option(out, *option);
    if (operands.kind != WORD_OTHER)
        buffer_printf(out, " \\\n        '*%s'", zsh_offer(operands.kind, operands.words));
    if (page->children.count) {
        buffer_printf(out, " \\\n        '(-): :->name' '(-)*:: :->rest' && return\n");
        buffer_printf(out, "    local -a names=(\n");
        EACH (child, page->children)
            buffer_printf(out, "        %s\n",
                          quote(alloc_format("%s:%s", (*child)->name, (*child)->purpose)));
        buffer_printf(out, "    )\n    case $state in\n    name) _describe command names ;;\n");
        buffer_printf(out, "    rest) _call_function - __%s_$words[1] ;;\n    esac", page->id);
    }
    buffer_printf(out, "\n}\n");
}

void zsh_write(struct buffer *out, const page_list *pages)
{
    const char *program = pages->items[0]->name;
    buffer_printf(out, "#compdef %s\n" HEADER, program, program);
    EACH (page, *pages)
        zsh_write_page(out, *page);
    buffer_printf(out, "__%s\n", program);
}

static const char *fish_offer(enum word_kind kind, const char *const *words)
{
    if (kind == WORD_CHOICE)
        return alloc_format(" -f -a '%s'", join(words, "", "", " "));
    if (kind == WORD_FILE && words)
        return alloc_format(" -f -a '(__jobvitals_files %s)'", join(words, "", "", " "));
    return kind == WORD_FILE      ? " -F"
           : kind == WORD_FOLDER  ? " -f -a '(__fish_complete_directories)'"
           : kind == WORD_COMMAND ? " -F -a '(__fish_complete_command)'"
                                  : " -f";
}

static void fish_write_page(struct buffer *out, const char *program, const struct page *page)
{
    const char *start = alloc_format("complete -c %s -n '__jobvitals_at %s $__%s_pages'", program,
                                     page->id, program);
    struct operand_rule operands = operands_of(page);
    buffer_printf(out, "\n%s%s\n", start, fish_offer(operands.kind, operands.words));
    EACH (child, page->children)
        buffer_printf(out, "%s -a %s -d %s\n", start, (*child)->name, quote((*child)->purpose));
    EACH (row, page->options) {
        const struct cli_option *option = *row;
        buffer_printf(out, "%s", start);
        if (option->letter)
            buffer_printf(out, " -s %c", option->letter);
        if (option->name)
            buffer_printf(out, " -l %s", option->name);
        if (option->parse)
            buffer_printf(out, "%s%s", option->value_is_optional ? "" : " -r",
                          fish_offer(option->kind, option->words));
        buffer_printf(out, " -d %s\n", quote(help_description(option)));
    }
}

void fish_write(struct buffer *out, const page_list *pages, const char *fixed)
{
    const char *program = pages->items[0]->name;
    buffer_printf(out, HEADER "%s\nset -g __%s_pages", program, fixed, program);
    EACH (page, *pages)
        buffer_printf(out, " %s", (*page)->id);
    buffer_append_byte(out, '\n');
    EACH (page, *pages)
        fish_write_page(out, program, *page);
}
