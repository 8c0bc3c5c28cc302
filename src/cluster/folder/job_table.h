/* A row in memory for each job of the folder, with all that filters and totals need. A row is made
 * when a scope first takes its job in: from the folder's index, or else from the job's files. The
 * listings, which are ten times as large, stay in the index. */
#pragma once

#include "base/intern.h"
#include "cluster/folder/folder.h"
#include "lookup/job_query.h"

struct table_row {
    uint32_t facets[JOB_FACETS]; /* numbers in the table's `values` */
    bool has_several_users;
    const char *id;
    struct job_row figures; /* of its strings, only `finding` is set */
    uint64_t key;           /* of its listing in the index */
    char *listing;          /* if the index does not have that */
};

/* Sets its facets and figures, and adds their strings to `values`. */
void table_row_set(struct table_row *row, const struct job_row *figures,
                   const struct job_facets *facets, struct intern *values);
/* The more wasteful comes first. */
int table_row_compare(const struct table_row *one, const struct table_row *other);

/* It belongs to the table, and lasts until that is unlocked. */
struct table_rows {
    ARRAY(const struct table_row *) rows; /* the most wasteful first */
    const struct intern *values;          /* the strings of each facet */
};

struct job_table *job_table_new(struct folder *folder, const char *path);
/* Gives the rows of the scope's jobs as of the catalog's last scan, and locks the table. The
 * scope's `job` is ignored. */
struct table_rows job_table_lock(struct job_table *table, const struct scope *scope);
void job_table_unlock(struct job_table *table, struct table_rows *rows);
/* The listing points into `scratch`. False if the index has lost it. */
bool job_table_get_listing(struct job_table *table, uint64_t key, struct buffer *scratch,
                           struct text *listing);
/* Makes the rows of these jobs anew from their files, and so puts their listings into the index
 * again. Returns each listing, as the API writes it, or NULL. The caller frees them. */
string_list job_table_make_anew(struct job_table *table, const struct intern *ids);
void job_table_free(struct job_table *table);
