/* Finds a file that was meant as a configuration file, but whose name is slightly wrong. */
#pragma once

/* The name of the first file in `folder` that is `name`, or nearly so; NULL if there is none.
 * `name` ends in ".yaml". The caller frees the result. */
char *misnamed_find(const char *folder, const char *name);
