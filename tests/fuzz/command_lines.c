/* Command lines. They are parsed, and no command is run. */
#include <string.h>

#include "cli/cluster/commands.h"
#include "cli/commands.h"
#include "fuzz.h"

/* The agent's and serve's own tables are left out, since --listen looks a name up. */
static const struct cli_command *command_named(const char *name)
{
    static int64_t amount;
    static const struct cli_option kinds[] = {
        {OPTION_DURATION("max-age", &amount, "")}, {OPTION_SIZE("max-size", &amount, 1, "")}, {0}};
    static const struct cli_command amounts = {.options = kinds};
    for (const struct command_entry *entry = jobvitals_commands; entry->name; entry++)
        if (entry->command && strcmp(name, entry->name) == 0)
            return entry->command;
    return strcmp(name, "push") == 0      ? &push_command
           : strcmp(name, "grafana") == 0 ? &grafana_command
                                          : &amounts;
}

/* A line is a word, and the first names the command. */
void fuzz_options(struct text input)
{
    string_list words = {0};
    for (struct text word; text_split(&input, '\n', &word);)
        *ARRAY_ADD(words) = alloc_format("%.*s", (int)word.length, word.start);
    if (!words.count)
        return;
    int count = (int)words.count;
    *ARRAY_ADD(words) = NULL;
    struct cli_call call;
    struct error why = {0};
    if (!command_line_parse(command_named(words.items[0]), count, words.items, &call, &why)) {
        REQUIRE(*why.text);
    } else if (call.command) {
        const struct operand_rule *rule = &call.command->operands;
        REQUIRE(call.operands.count >= rule->least && call.operands.count <= rule->most);
        REQUIRE(!call.operands.items[call.operands.count]);
    }
    string_list_free(&words);
}
