/* Works out which setting keeps a process's memory from being read. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* `cause` is the errno. Sets a clause about "it", the process, and a remedy. */
void py_explain_access_error(const char *root, pid_t pid, int cause, struct error *why);
