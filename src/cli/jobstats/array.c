/* Prints the summary of all tasks of an array, and writes their report. */
#include <string.h>

#include "base/array.h"
#include "cli/cli.h"
#include "cli/jobstats/jobstats.h"
#include "lookup/folder_store.h"
#include "lookup/job_files.h"

bool jobstats_summarise_array(const char *directory, const char *array_id)
{
    json_t *thresholds = cli_load_thresholds_for_job(NULL);
    struct job_store *store = folder_store_open(directory, thresholds, false);
    job_file_list files = {0};
    struct error why;
    store->packs_tasks = true;
    store->find(store, (job_id_list){&array_id, 1, 1}, &files, &why);
    store->close(store);
    bool is_array = ARRAY_FIND(file, files,
                               strcmp((*file)->identity.scheduled.array_id, array_id) == 0 &&
                                   strcmp((*file)->identity.id, array_id) != 0);
    if (is_array) {
        job_files_ask_scheduler(files);
        struct library plots = jobstats_load_plots();
        struct report report = {.thresholds = thresholds, .plots = &plots};
        struct summary *summary = summary_make(files, thresholds);
        cli_print_summary(stdout, summary, SUMMARY_BRIEF);
        fflush(stdout);
        /* One of the tasks has the array's id as its own. */
        char *name = alloc_format("%s_all", array_id);
        if (!report_of_summary(&report, summary, &why))
            cli_warn("%s", why.text);
        else if (report_is_built_in(&why))
            jobstats_write_report(&report, directory, name);
        free(name);
        report_free(&report);
        library_free(&plots);
        files.count = 0; /* the summary has freed them */
    }
    job_files_free(&files);
    json_decref(thresholds);
    return is_array;
}
