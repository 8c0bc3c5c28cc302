/* Passwords and tokens, which never stand on a command line. */
#pragma once

/* The first line of the file, or without one the variable's value, or else "". `what` names it in
 * messages. A failure is fatal. The caller frees it. */
char *secret_read(const char *what, const char *path, const char *variable);
/* Takes it out of this process's environment, and so out of its children's. */
void secret_forget(const char *variable);
/* Fatal for a file that libcurl would ignore in silence. */
void secret_check_netrc(const char *path);
