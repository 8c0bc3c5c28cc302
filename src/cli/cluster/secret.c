#include "cli/cluster/secret.h"

#include <string.h>

#include "cli/cli.h"

#define MAX_SECRET_BYTES 4096

/* Blanks may belong to a password, so only the line's end is dropped. */
char *secret_read(const char *what, const char *path, const char *variable)
{
    const char *inherited = getenv(variable);
    if (!path)
        return alloc_string(inherited ? inherited : "");
    struct error why;
    char *secret = alloc_zeroed(MAX_SECRET_BYTES + 2, 1);
    FILE *file = fopen(path, "re");
    if (!file || (!fgets(secret, MAX_SECRET_BYTES + 2, file) && ferror(file))) {
        error_system(&why, "cannot read the %s from %s", what, path);
        cli_fail(&why);
    }
    fclose(file);
    secret[strcspn(secret, "\r\n")] = '\0';
    if (strlen(secret) > MAX_SECRET_BYTES) {
        error_set(&why, "the %s in %s has more than %d bytes", what, path, MAX_SECRET_BYTES);
        cli_fail(&why);
    }
    return secret;
}
