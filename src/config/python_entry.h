/* An entry of collectors.yaml that names a Python class, as JUmPER's do. */
#pragma once

#include "base/json.h"
#include "config/yaml_access.h"

/* All the entries together, as JSON, must fit in one variable of the environment. */
#define PYTHON_ENTRIES_MAX_BYTES 100000

bool python_entry_is(struct yaml_value entry);
/* A new object with its settings. NULL after a mistake, and for an entry that is turned off or that
 * names one of JUmPER's collectors whose columns are built in here. */
json_t *python_entry_read(struct yaml_value entry);
