#include "cluster/clickhouse/job_list_columns.h"

#include "cluster/clickhouse/batch.h"
#include "lookup/job_facets.h"
#include "lookup/job_row.h"

/* In whole seconds, as `job_files` has them. */
struct file_seconds {
    double first_s, last_s;
};

static int compare_starts(const void *a, const void *b)
{
    return COMPARE(((const struct file_seconds *)a)->first_s,
                   ((const struct file_seconds *)b)->first_s);
}

static void put_recorded_times(struct buffer *row, job_file_list files)
{
    ARRAY(struct file_seconds) times = {0};
    EACH (file, files)
        *ARRAY_ADD(times) =
            (struct file_seconds){floor(fmax((*file)->first_time, 0)),
                                  floor(fmax(figures_end_time(job_file_figures(*file)), 0))};
    ARRAY_SORT(times, compare_starts);
    struct file_seconds whole = times.count ? times.items[0] : (struct file_seconds){0};
    struct buffer gaps = {0};
    EACH (time, times) {
        if (time->first_s > whole.last_s + 1) {
            field_put_time(&gaps, whole.last_s);
            field_put_time(&gaps, time->first_s);
        }
        whole.last_s = fmax(whole.last_s, time->last_s);
    }
    field_put_time(row, whole.first_s);
    field_put_time(row, whole.last_s);
    wire_put_unsigned(row, gaps.length / sizeof(uint32_t));
    buffer_append(row, gaps.bytes, gaps.length);
    buffer_free(&gaps);
    free(times.items);
}

void job_list_columns_put(struct buffer *row, const json_t *listing, job_file_list files)
{
    struct job_facets facets;
    struct job_row totals;
    job_facets_read(&facets, listing);
    job_row_read(&totals, listing);
    put_recorded_times(row, files);
    /* It is compared with whole seconds. */
    field_put_time(row, ceil(json_number_at(listing, "running_until")));
    field_put_string(row, facets.of[FACET_STATE]);
    field_put_string(row, facets.of[FACET_PARTITION]);
    field_put_string(row, facets.of[FACET_ARRAY]);
    field_put_string(row, facets.of[FACET_FINDING]);
    field_put_string(row, totals.finding);
    wire_put_fixed(row, facets.has_several_users, 1);
    wire_put_fixed(row, totals.waste_is_upper_bound, 1);
    wire_put_real(row, totals.granted_core_seconds);
    wire_put_real(row, totals.memory_efficiency);
    job_row_free(&totals);
    job_facets_free(&facets);
}
