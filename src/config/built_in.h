/* The files of config/, compiled in so that an executable needs nothing beside it. */
#pragma once

extern const char built_in_plots_yaml[];
extern const char built_in_jobstats_yaml[];
extern const char built_in_collectors_yaml[];
extern const char built_in_findings_yaml[];
extern const char built_in_nodes_yaml[];
extern const char built_in_grafana_json[];
/* The files of config/library/. The last has no name. */
extern const struct built_in_file {
    const char *name, *content;
} built_in_library[];
/* The browser's code and styles, from web/. Both are "" in a build without them. */
extern const char built_in_script[];
extern const char built_in_styles[];
