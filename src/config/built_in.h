/* The files of config/, compiled in so that an executable needs nothing beside it. */
#pragma once

extern const char built_in_plots_yaml[];
extern const char built_in_jobstats_yaml[];
extern const char built_in_collectors_yaml[];
