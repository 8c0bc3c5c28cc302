#include "cli/cli.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

#include "base/file.h"
#include "base/installation.h"
#include "cli/help.h"
#include "config/directories.h"
#include "config/thresholds.h"

static const char *program = "jobvitals", *invocation = "jobvitals";
/* What must precede the next line on standard error. */
static const char *line_start = "";

void cli_start(const char *name)
{
    program = invocation = name;
    /* A file of ours must not take the place of a closed standard stream. The stand-in is closed
     * on exec, so a command that we run finds the stream closed, as it would have. */
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0)
            open("/dev/null", O_RDONLY | O_CLOEXEC);
}

__attribute__((format(printf, 1, 0))) static void say(const char *format, va_list arguments)
{
    char message[2 * sizeof(struct error)];
    vsnprintf(message, sizeof message, format, arguments);
    fprintf(stderr, "%s%s: %s\n", line_start, program, text_make_printable(message));
}

void cli_warn(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
}

void cli_show_progress(const char *format, ...)
{
    bool is_terminal = isatty(STDERR_FILENO);
    va_list arguments;
    va_start(arguments, format);
    fputs(line_start, stderr);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputs(is_terminal ? "" : "\n", stderr);
    line_start = is_terminal ? "\r\033[K" : "";
}

void cli_fail(const struct error *why)
{
    cli_fail_with("%s", why->text);
}

void cli_fail_with(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
    cli_exit(EXIT_FAILURE);
}

void cli_usage_error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
    fprintf(stderr, "Try `%s --help`.\n", invocation);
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

void cli_run(const char *name, const struct cli_command *command, int argc, char **argv)
{
    if (name)
        invocation = alloc_format("%s %s", program, name);
    struct cli_call call;
    struct error why;
    if (!command_line_parse(command, argc, argv, &call, &why))
        cli_usage_error("%s", why.text);
    if (call.command) {
        int status = call.command->run(call.operands);
#ifdef __SANITIZE_ADDRESS__
        __lsan_do_leak_check(); /* otherwise it is an exit handler, and cli_exit runs none */
#endif
        cli_exit(status);
    }
    struct buffer help = {0};
    help_write(&help, invocation, command);
    cli_print_text(&help);
    cli_exit(EXIT_SUCCESS);
}

char *cli_find_executable(const char *name)
{
    char *path = installation_path(name);
    if (!path)
        cli_fail_with("cannot find out where jobvitals is installed: %m");
    return path;
}

/* A copy, since parsing overwrites argv. The first is left for the executable. */
static word_list kept_command;

void cli_keep_command(const char *const *words)
{
    for (*ARRAY_ADD(kept_command) = NULL; (*ARRAY_ADD(kept_command) = *words);)
        words++;
}

void cli_hand_to_cluster(const char *purpose, struct error *why)
{
    char *path = cli_find_executable("jobvitals-cluster");
    kept_command.items[0] = path;
    execv(path, (char *const *)kept_command.items);
    if (errno == ENOENT)
        error_set(why,
                  "%s needs %s, which this installation was built without; `make install` with the "
                  "headers of libcurl and libmicrohttpd adds it",
                  purpose, path);
    else
        error_system(why, "cannot run %s", path);
    free(path);
}

const char *cli_check_root(const char *root)
{
    if (!root)
        return "";
    if (!file_exists("%s/proc/", root) && !file_exists("%s/sys/", root))
        cli_fail_with("cannot use %s/proc or %s/sys: %m", root, root);
    size_t length = strlen(root);
    while (length && root[length - 1] == '/')
        length--;
    return alloc_format("%.*s", (int)length, root);
}

struct reader *cli_open_recording(const char *path, const char **level)
{
    struct error why;
    struct reader *reader = reader_open(path, &why);
    if (!reader || (level && *level && !level_check(reader_snapshot(reader), level, &why)))
        cli_fail(&why);
    if (level && !*level)
        *level = level_of_job(reader_snapshot(reader));
    return reader;
}

void cli_close_recording(struct reader *reader, const char *path)
{
    string_list losses = reader_losses(reader);
    EACH (loss, losses)
        cli_warn("%s: %s", path, *loss);
    string_list_free(&losses);
    reader_close(reader);
}

void cli_print_text(struct buffer *text)
{
    fwrite(buffer_text(text).start, 1, text->length, stdout);
    buffer_free(text);
}

void cli_print_json(json_t *object)
{
    json_dumpf(object, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    putchar('\n');
    fflush(stdout);
    json_decref(object);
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

void cli_print_summary(FILE *out, const struct summary *summary, enum summary_detail detail)
{
    struct buffer text = {0};
    summary_text_write(&text, summary, detail);
    fputs(text.bytes, out);
    buffer_free(&text);
}
