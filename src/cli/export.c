/* jobvitals export: writes a recording as a table. */
#include <string.h>

#include "cli/cli.h"
#include "query/levels.h"
#include "render/export.h"

static const char help[] =
    "Usage: jobvitals export [OPTION]... FILE\n\n"
    "Writes one row for each sample to standard output, with JUmPER's columns and a few more.\n\n"
    "      --level LEVEL    process, slurm, user or system (default: the job's)\n"
    "      --format FORMAT  csv (default) or json\n"
    "      --commands       one row for each command name, with its CPU time and peak memory\n"
    "      --series         one row for each value of every series, of all levels\n";

static enum table_format parse_format(const char *text)
{
    if (strcmp(text, "csv") != 0 && strcmp(text, "json") != 0)
        cli_usage_error("unknown format \"%s\"; use csv or json", text);
    return strcmp(text, "csv") == 0 ? TABLE_CSV : TABLE_JSON;
}

int command_export(int argc, char **argv)
{
    static const struct option options[] = {
        {"level", required_argument, NULL, 'L'}, {"format", required_argument, NULL, 'F'},
        {"commands", no_argument, NULL, 'C'},    {"series", no_argument, NULL, 'S'},
        {"help", no_argument, NULL, 'h'},        {0}};
    struct table table = {.out = stdout};
    const char *level = NULL;
    bool commands = false, series = false;
    for (int option; (option = cli_next_option(argc, argv, "", options, help)) != -1;) {
        if (option == 'L')
            level = cli_parse_level(optarg);
        else if (option == 'F')
            table.format = parse_format(optarg);
        else if (option == 'S')
            series = true;
        else
            commands = true;
    }
    if (series && (commands || level))
        cli_usage_error("--series gives all levels and commands, so it goes with neither option");
    if (commands && level && strcmp(level, LEVEL_SYSTEM) == 0)
        cli_usage_error("commands are not recorded at the system level");

    struct reader *reader = cli_open_recording(argc, argv, &level);
    if (series)
        export_series(&table, reader);
    else
        (commands ? export_commands : export_samples)(&table, reader, level);
    table_finish(&table);
    cli_close_recording(reader, argv[optind]);
    return EXIT_SUCCESS;
}
