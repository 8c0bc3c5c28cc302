#include "cli/cli.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "cli/help.h"
#include "config/directories.h"
#include "config/thresholds.h"
#include "query/levels.h"

#define SHORTEST_INTERVAL_SECONDS 0.01
#define LONGEST_INTERVAL_SECONDS 86400

static const char *program = "jobvitals", *subcommand = "";

void cli_start(const char *name)
{
    program = name;
    /* A file of ours must not take the place of a closed standard stream. The stand-in is closed
     * on exec, so a command that we run finds the stream closed, as it would have. */
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0)
            open("/dev/null", O_RDONLY | O_CLOEXEC);
}

void cli_set_command(const char *command)
{
    subcommand = command;
}

static void say(const char *format, va_list arguments) __attribute__((format(printf, 1, 0)));

static void say(const char *format, va_list arguments)
{
    char message[2 * sizeof(struct error)];
    vsnprintf(message, sizeof message, format, arguments);
    fprintf(stderr, "%s: %s\n", program, text_make_printable(message));
}

void cli_warn(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
}

void cli_fail(const struct error *why)
{
    cli_warn("%s", why->text);
    cli_exit(EXIT_FAILURE);
}

void cli_usage_error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
    fprintf(stderr, "Try `%s%s%s --help`.\n", program, *subcommand ? " " : "", subcommand);
    cli_exit(EXIT_USAGE);
}

void cli_exit(int status)
{
    if (fflush(stdout) != 0 || ferror(stdout)) {
        cli_warn("cannot write to standard output: %s", strerror(errno));
        status = EXIT_FAILURE;
    }
    _exit(status);
}

void cli_run(const struct cli_command *command, int argc, char **argv)
{
    struct cli_call call;
    struct error why;
    if (!command_line_parse(command, argc, argv, &call, &why))
        cli_usage_error("%s", why.text);
    if (call.command)
        cli_exit(call.command->run(call.operands));
    struct buffer help = {0};
    help_write(&help, alloc_format("%s%s%s", program, *subcommand ? " " : "", subcommand), command);
    cli_print_text(&help);
    cli_exit(EXIT_SUCCESS);
}

const char *cli_check_root(const char *root)
{
    struct error why;
    if (!root)
        return "";
    if (!file_exists("%s/proc/", root) && !file_exists("%s/sys/", root)) {
        error_system(&why, "cannot use %s/proc or %s/sys", root, root);
        cli_fail(&why);
    }
    size_t length = strlen(root);
    while (length && root[length - 1] == '/')
        length--;
    return alloc_format("%.*s", (int)length, root);
}

int cli_next_option(int argc, char **argv, const char *short_options,
                    const struct option *long_options, const char *help)
{
    bool in_order = *short_options == '+';
    char *options = alloc_format("%s:h%s", in_order ? "+" : "", short_options + in_order);
    int option = getopt_long(argc, argv, options, long_options, NULL);
    free(options);
    if (option == 'h') {
        fputs(help, stdout);
        cli_exit(EXIT_SUCCESS);
    }
    if (option == ':')
        cli_usage_error("%s needs a value", argv[optind - 1]);
    if (option == '?' && optopt && strncmp(argv[optind - 1], "--", 2) != 0)
        cli_usage_error("unknown option -%c", optopt);
    if (option == '?') {
        const char *word = argv[optind - 1];
        size_t length = strcspn(word, "="); /* its value may be a password */
        cli_usage_error("unknown option %.*s%s", (int)length, word, word[length] ? "=..." : "");
    }
    return option;
}

int64_t cli_parse_interval_ns(const char *text)
{
    char *end;
    double seconds = strtod(text, &end);
    if (*end || !(seconds >= SHORTEST_INTERVAL_SECONDS && seconds <= LONGEST_INTERVAL_SECONDS))
        cli_usage_error("the interval \"%s\" is not a number of seconds from %g to %d, such as 0.5",
                        text, SHORTEST_INTERVAL_SECONDS, LONGEST_INTERVAL_SECONDS);
    return llround(seconds * (double)NS_PER_SECOND);
}

const char *cli_parse_level(const char *text)
{
    if (!level_is_known(text))
        cli_usage_error("unknown level \"%s\"; use process, slurm, user or system", text);
    return text;
}

struct reader *cli_open_recording(const char *path, const char **level)
{
    struct error why;
    struct reader *reader = reader_open(path, &why);
    if (!reader || (*level && !level_check(reader_snapshot(reader), *level, &why)))
        cli_fail(&why);
    if (!*level)
        *level = level_of_job(reader_snapshot(reader));
    return reader;
}

void cli_close_recording(struct reader *reader, const char *path)
{
    json_t *losses = reader_losses(reader), *loss;
    size_t index;
    json_array_foreach (losses, index, loss)
        cli_warn("%s: %s", path, json_string_value(loss));
    json_decref(losses);
    reader_close(reader);
}

void cli_print_text(struct buffer *text)
{
    fwrite(buffer_text(text).start, 1, text->length, stdout);
    buffer_free(text);
}

void cli_print(const json_t *object, void (*write)(struct buffer *, const json_t *))
{
    struct buffer text = {0};
    if (write)
        write(&text, object);
    else
        json_dumpf(object, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    fputs(write ? text.bytes : "\n", stdout);
    fflush(stdout);
    buffer_free(&text);
}

json_t *cli_load_thresholds(const char *config)
{
    json_t *thresholds;
    struct error why;
    if (!thresholds_load(&thresholds, config, &why))
        cli_fail(&why);
    return thresholds;
}

json_t *cli_load_thresholds_for_job(const char *config)
{
    json_t *thresholds;
    struct error why;
    config_limit_waiting();
    if (!thresholds_load(&thresholds, config, &why))
        cli_warn("%s; the built-in findings.yaml is used alone", why.text);
    return thresholds;
}

void cli_print_summary(FILE *out, const json_t *summary, enum summary_detail detail)
{
    struct buffer text = {0};
    summary_text_write(&text, summary, detail);
    fputs(text.bytes, out);
    buffer_free(&text);
}
