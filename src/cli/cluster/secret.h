/* Passwords and tokens, which never stand on a command line. */
#pragma once

/* The first line of the file, or without one the variable's value, or else "". `what` names it in
 * messages. A failure is fatal. The caller frees it. */
char *secret_read(const char *what, const char *path, const char *variable);
