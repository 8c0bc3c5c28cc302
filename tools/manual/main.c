/* make-manual SOURCE SHARE: writes man pages and completion into SHARE. SOURCE is this folder. */
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "cli/cli.h"
#include "cli/commands.h"
#include "cli/jobstats/jobstats.h"
#include "manual.h"

#ifdef JOBVITALS_HAS_CLUSTER
#include "cli/cluster/commands.h"
#else
#define cluster_command_named(name) NULL
#endif

static const struct cli_option help_option = {OPTION_FLAG("help", NULL, "show the help")};

static struct page *add_page(page_list *pages, struct page *parent, const char *name,
                             const char *purpose, const struct cli_command *command)
{
    struct page *page = *ARRAY_ADD(*pages) = alloc_zeroed(1, sizeof *page);
    *page = (struct page){parent ? alloc_format("%s_%s", parent->id, name) : name, name, purpose,
                          .command = command};
    if (parent)
        *ARRAY_ADD(parent->children) = page;
    bool is_action = parent && parent->command->actions;
    option_list rows = {0};
    option_list_add(&rows, is_action ? parent->command->options : NULL);
    option_list_add(&rows, command ? command->options : NULL);
    EACH (row, rows)
        if (!option_is_heading(*row))
            *ARRAY_ADD(page->options) = *row;
    *ARRAY_ADD(page->options) = &help_option;
    free(rows.items);
    return page;
}

static page_list list_pages_of_jobvitals(void)
{
    static const struct cli_option options[] = {
        {OPTION_FLAG("version", NULL, "print the version")},
        {0},
    };
    static const struct cli_command program = {.usage = JOBVITALS_USAGE,
                                               .about = JOBVITALS_ABOUT " " JOBVITALS_ADVICE,
                                               .options = options};
    page_list pages = {0};
    struct page *root = add_page(&pages, NULL, "jobvitals", NULL, &program);
    for (const struct command_entry *entry = jobvitals_commands; entry->name; entry++) {
        const struct cli_command *command =
            entry->command ? entry->command : cluster_command_named(entry->name);
        struct page *page = add_page(&pages, root, entry->name, entry->purpose, command);
        for (const struct cli_command *action = command ? command->actions : NULL;
             action && action->name; action++)
            add_page(&pages, page, action->name, action->about, action);
    }
    return pages;
}

static char *read_fixed_text(const char *source, const char *name)
{
    struct buffer text = {0};
    if (!file_read(&text, "%s/%s", source, name))
        cli_fail_with("cannot read %s/%s: %m", source, name);
    return text.bytes;
}

/* Empties `text` for the next file. */
static void save(struct buffer *text, const char *share, const char *folder, const char *name)
{
    struct error why;
    file_make_directories(alloc_format("%s/%s", share, folder));
    if (!file_replace(alloc_format("%s/%s/%s", share, folder, name), buffer_text(text), &why))
        cli_fail(&why);
    buffer_resize(text, 0);
}

static void write_files(const page_list *pages, const char *source, const char *share)
{
    const char *program = pages->items[0]->name;
    struct buffer text = {0};
    bash_write(&text, pages, read_fixed_text(source, "complete.bash"));
    save(&text, share, "bash-completion/completions", program);
    zsh_write(&text, pages);
    save(&text, share, "zsh/site-functions", alloc_format("_%s", program));
    fish_write(&text, pages, read_fixed_text(source, "complete.fish"));
    save(&text, share, "fish/vendor_completions.d", alloc_format("%s.fish", program));
    man_write(&text, pages, read_fixed_text(source, alloc_format("%s.man", program)));
    save(&text, share, "man/man1", alloc_format("%s.1", program));
}

int main(int argc, char **argv)
{
    cli_start("make-manual");
    if (argc != 3)
        cli_fail_with("give the folder of the fixed texts, and then that of the output");
    page_list jobstats = {0}, jobvitals = list_pages_of_jobvitals();
    add_page(&jobstats, NULL, "jobstats", NULL, &jobstats_command);
    write_files(&jobstats, argv[1], argv[2]);
    write_files(&jobvitals, argv[1], argv[2]); /* last, since the build looks for its man page */
    cli_exit(EXIT_SUCCESS);
}
