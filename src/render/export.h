/* The tables that `export` writes. Each reads the rest of the recording. */
#pragma once

#include "recording/reader.h"
#include "render/table.h"

void export_samples(struct table *table, struct reader *reader, const char *level);
void export_commands(struct table *table, struct reader *reader, const char *level);
/* A row for each value of each series. */
void export_series(struct table *table, struct reader *reader);
