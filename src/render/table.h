/* Rows of numbers and text, streamed as CSV or as a JSON array of objects. */
#pragma once

#include <stdio.h>

#include "base/alloc.h"

enum table_format {
    TABLE_CSV,
    TABLE_JSON,
};

struct table {
    FILE *out;
    enum table_format format;
    string_list keys; /* as JSON */
    size_t column, rows;
};

/* Name every column, then give the cells row by row, then finish. */
void table_add_column(struct table *table, const char *name);
/* NaN is an empty cell, or null. */
void table_put_number(struct table *table, double value);
/* The same with all its digits, for values of unknown range. */
void table_put_real(struct table *table, double value);
void table_put_text(struct table *table, const char *text);
void table_finish(struct table *table);
