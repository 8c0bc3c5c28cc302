/* The files from which Grafana sets up the data source and finds the dashboards. */
#pragma once

#include "base/buffer.h"
#include "cluster/grafana/grafana.h"

void grafana_write_source(struct buffer *out, const struct grafana_export *options);
void grafana_write_provider(struct buffer *out, const char *dashboards_path);
