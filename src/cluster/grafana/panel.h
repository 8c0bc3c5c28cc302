/* Grafana's models of panels. Each function returns a new one, with no id and no place yet. */
#pragma once

#include "cluster/grafana/queries.h"

json_t *grafana_panel(const struct grafana_context *context, const struct panel *panel);

/* `type` is Grafana's name for one of config/grafana.json. */
json_t *grafana_query_panel(const struct grafana_context *context, const char *type,
                            const struct panel *about, const char *sql);
json_t *grafana_flame(const struct grafana_context *context, const struct panel *about,
                      enum flame_kind kind);

/* Takes over `value`. It must be an object, since Grafana's published schema allows no other: so
 * units and links can be set only for a whole panel. */
void grafana_set_column(json_t *panel, const char *column, const char *property, json_t *value);
/* The panel's fieldConfig.defaults, which belongs to it. */
json_t *grafana_defaults(json_t *panel);
json_t *grafana_source_reference(const struct grafana_source *source);
/* A copy of a part of config/grafana.json, with the members of `more`, which it takes over. */
json_t *grafana_template(const char *name, json_t *more);
/* Text in which Grafana finds no variable. */
json_t *grafana_text(const char *text);
