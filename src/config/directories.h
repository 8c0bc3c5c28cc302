/* Where configuration is looked for. Never the working directory, unless that is asked for. */
#pragma once

#include "config/yaml_access.h"

/* Merges the file over what `target` holds. */
typedef void config_merger(void *target, struct yaml_file *file);

/* From now on a folder that stalls is a failure, so that it holds up no job. */
void config_limit_waiting(void);
/* Starts to read the files of a name, for the next config_merge_files of it. Waiting is limited. */
void config_read_ahead(const char *name, const char *chosen);
/* Gives `merge` each file called `name`, up to the first that fails. `chosen` is the folder from
 * --config, or NULL. */
bool config_merge_files(const char *name, const char *chosen, config_merger *merge, void *target,
                        struct error *why);
/* The same for a file that is compiled in. */
bool config_merge_text(const char *name, const char *content, config_merger *merge, void *target,
                       struct error *why);
/* The same for the defaults that every monitor loads at its start, which cannot fail. */
void config_merge_defaults(const char *content, config_merger *merge, void *target);
