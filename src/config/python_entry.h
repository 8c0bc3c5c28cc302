/* An entry of collectors.yaml that names a Python class, as JUmPER's do. */
#pragma once

#include "base/json.h"
#include "config/yaml_file.h"

/* All the entries together, as JSON, must fit in one variable of the environment. */
#define PYTHON_ENTRIES_MAX_BYTES 100000

bool python_entry_is(struct yaml_file *file, const struct yaml_entry *entry);
/* Sets `out` to a new object; or to NULL for an entry that is turned off, or that names one of
 * JUmPER's collectors whose columns are built in here. */
bool python_entry_parse(struct yaml_file *file, const struct yaml_entry *entry, json_t **out);
