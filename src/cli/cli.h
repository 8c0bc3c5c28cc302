/* What the commands have in common: messages, exit statuses and option values. */
#pragma once

#include <getopt.h>
#include <stdint.h>

#include "base/json.h"
#include "cli/shared_options.h"
#include "recording/reader.h"
#include "render/summary_text.h"

#define EXIT_USAGE 2

/* Call first. `name` starts every message. */
void cli_start(const char *name);
/* For a subcommand, so that usage errors point to its own help. */
void cli_set_command(const char *command);
void cli_warn(const char *format, ...) __attribute__((format(printf, 1, 2)));
_Noreturn void cli_fail(const struct error *why);
_Noreturn void cli_usage_error(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Exits after checking standard output. Runs no exit handlers: a driver's can hang. */
_Noreturn void cli_exit(int status);

/* Parses what follows argv[0], runs the command or prints its help, and exits. */
_Noreturn void cli_run(const struct cli_command *command, int argc, char **argv);
/* The value of --root as a prefix for paths, which is "" for NULL. A wrong folder is fatal. */
const char *cli_check_root(const char *root);

/* getopt_long, with -h and --help handled and mistakes reported. -1 at the end.
 * Starting `short_options` with '+' stops at the first word that is no option. */
int cli_next_option(int argc, char **argv, const char *short_options,
                    const struct option *long_options, const char *help);
int64_t cli_parse_interval_ns(const char *text);
const char *cli_parse_level(const char *text);

/* Sets `level` to the job's if it is NULL. A failure is fatal. */
struct reader *cli_open_recording(const char *path, const char **level);
/* Warns of what the recording lacks, and closes it. */
void cli_close_recording(struct reader *reader, const char *path);
/* To standard output. It frees the text. */
void cli_print_text(struct buffer *text);
/* To standard output: through `write`, or as JSON if that is NULL. */
void cli_print(const json_t *object, void (*write)(struct buffer *, const json_t *));
/* A new object. A mistake in a findings.yaml is fatal. */
json_t *cli_load_thresholds(const char *config);
/* The same for a job, which it must not stop: it warns, and gives the built-in ones. */
json_t *cli_load_thresholds_for_job(const char *config);
void cli_print_summary(FILE *out, const json_t *summary, enum summary_detail detail);

int command_run(int argc, char **argv);
int command_record(int argc, char **argv);
