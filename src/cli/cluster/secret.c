#include "cli/cluster/secret.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"
#include "cli/cli.h"

#define MAX_SECRET_BYTES 4096
#define MAX_LINE_BYTES (sizeof BYTE_ORDER_MARK + MAX_SECRET_BYTES + 1)

static char *read_first_line(const char *what, const char *path)
{
    struct error why;
    char *line = alloc_zeroed(MAX_LINE_BYTES, 1);
    FILE *file = fopen(path, "re");
    if (!file || (!fgets(line, MAX_LINE_BYTES, file) && ferror(file))) {
        /* getopt takes --token for --token-file, so what names no file may be the secret. */
        if (errno == ENOENT || errno == ENAMETOOLONG)
            error_set(&why,
                      "cannot read the %s: there is no such file; give the name of one that holds "
                      "it, not the %s itself",
                      what, what);
        else
            error_system(&why, "cannot read the %s from %s", what, path);
        cli_fail(&why);
    }
    fclose(file);
    if (strncmp(line, "\xFF\xFE", 2) == 0 || strncmp(line, "\xFE\xFF", 2) == 0) {
        error_set(&why, "the %s in %s is in UTF-16; save it as UTF-8", what, path);
        cli_fail(&why);
    }
    line[strcspn(line, "\r\n")] = '\0';
    return line;
}

/* Blanks may belong to a password, so only what an editor adds is dropped. */
char *secret_read(const char *what, const char *path, const char *variable)
{
    const char *inherited = getenv(variable);
    char *line = path ? read_first_line(what, path) : alloc_string(inherited ? inherited : "");
    for (size_t length = strlen(line); length && strchr("\r\n", line[length - 1]);)
        line[--length] = '\0';
    struct text rest = text_of(line);
    text_skip_prefix(&rest, BYTE_ORDER_MARK);
    if (rest.length > MAX_SECRET_BYTES) {
        struct error why;
        error_set(&why, "the %s has more than %d bytes", what, MAX_SECRET_BYTES);
        cli_fail(&why);
    }
    return memmove(line, rest.start, rest.length + 1);
}

/* /proc/PID/environ shows the memory that unsetenv leaves as it is. */
void secret_forget(const char *variable)
{
    char *inherited = getenv(variable);
    if (inherited)
        explicit_bzero(inherited, strlen(inherited));
    unsetenv(variable);
}

void secret_check_netrc(const char *path)
{
    struct error why = {0};
    struct stat status;
    char *line = NULL;
    if (stat(path, &status) != 0)
        error_system(&why, "cannot read %s", path);
    else if (!S_ISREG(status.st_mode))
        error_set(&why, "%s must be a regular file, since each scrape reads it", path);
    else if (strstr(line = read_first_line("password", path), BYTE_ORDER_MARK))
        error_set(&why, "%s has a byte order mark; save it as UTF-8 without one", path);
    free(line);
    if (*why.text)
        cli_fail(&why);
}
