/* The fuzzers' targets, and what they share. docs/robustness.md says how to run them. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/json.h"
#include "insight/summary.h"

/* An input is a list of parts, such as records or files, with this between them. */
#define FUZZ_SEPARATOR "\n%%%\n"

/* The working directory is an empty folder of the target's own. */
typedef void fuzz_target(struct text input);

fuzz_target fuzz_summary, fuzz_export, fuzz_report, fuzz_cells, fuzz_stores;
fuzz_target fuzz_node_files, fuzz_job_files, fuzz_python_stacks, fuzz_native_stacks;
fuzz_target fuzz_asyncio_tasks;
fuzz_target fuzz_mapped_code, fuzz_sockets, fuzz_history, fuzz_other_nodes;
fuzz_target fuzz_plots, fuzz_collectors, fuzz_findings, fuzz_panels, fuzz_logs, fuzz_marks;
fuzz_target fuzz_site_store, fuzz_folder_index;
fuzz_target fuzz_jit_files, fuzz_runtimes, fuzz_jit_objects;
fuzz_target fuzz_scrape, fuzz_http, fuzz_clickhouse, fuzz_cursor, fuzz_options;

#define REQUIRE(condition) ((condition) ? (void)0 : fuzz_fail(#condition, __FILE__, __LINE__))
_Noreturn void fuzz_fail(const char *condition, const char *file, int line);

/* As text_split. */
bool fuzz_next_part(struct text *rest, struct text *part);
/* Makes its folders too. False if the path cannot be a file's. */
bool fuzz_write(const char *path, struct text content);
#define FUZZ_RECORDING "n1/job.jvr"
/* Makes that file, from records as recordings.c describes them. */
void fuzz_write_recording(struct text input);
/* The built-in ones, but with findings for runs of any length. They last for good. */
json_t *fuzz_thresholds(void);
/* Text for a terminal is UTF-8, with no control character but the line end. This frees it. */
void fuzz_check_text(struct buffer *text);
/* Prometheus text, of which each line must parse. This frees it. */
void fuzz_check_exposition(struct buffer *text);
/* As text and as JSON. This frees it. */
void fuzz_check_summary(struct summary *summary);
/* It must exist, and be fit to print. This frees it. */
void fuzz_check_json(json_t *value);
