/* Finds the other files of the installation that this executable belongs to. */
#pragma once

/* The path of `name` from this executable's folder, which the caller frees. NULL, with errno set,
 * if that folder is unknown. */
char *installation_path(const char *name);

/* What to run as gnuplot, which the caller frees. NULL if there is none. */
char *installation_find_gnuplot(void);
