#include "cli/cluster/secret.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/cli.h"

#define MAX_SECRET_BYTES 4096
#define MAX_LINE_BYTES (2 * MAX_SECRET_BYTES)

static char *read_first_line(const char *what, const char *path)
{
    char *line = alloc_zeroed(MAX_LINE_BYTES + 1, 1);
    FILE *file = fopen(path, "re");
    if (!file || (!fgets(line, MAX_LINE_BYTES, file) && ferror(file))) {
        /* getopt takes --token for --token-file, so what names no file may be the secret. */
        if (errno == ENOENT || errno == ENAMETOOLONG)
            cli_fail_with("cannot read the %s: there is no such file; give the name of one that "
                          "holds it, not the %s itself",
                          what, what);
        cli_fail_with("cannot read the %s from %s: %m", what, path);
    }
    fclose(file);
    /* A NUL within the line would cut the secret short without a word. */
    if (line[strlen(line) + 1])
        cli_fail_with("the %s in %s is not UTF-8 text; save it as UTF-8", what, path);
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
    text_skip_byte_order_mark(&rest);
    if (rest.length > MAX_SECRET_BYTES)
        cli_fail_with("the %s has more than %d bytes", what, MAX_SECRET_BYTES);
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

/* The no-break space, the ideographic space, and the spaces from U+2000 to U+200B and U+202F. */
static bool has_unicode_space(struct text word)
{
    for (; word.length; word.start++, word.length--) {
        struct text rest = word;
        if (text_skip_prefix(&rest, "\xc2\xa0") || text_skip_prefix(&rest, "\xe3\x80\x80") ||
            (text_skip_prefix(&rest, "\xe2\x80") && rest.length &&
             ((unsigned char)*rest.start <= 0x8b || *rest.start == '\xaf')))
            return true;
    }
    return false;
}

/* libcurl splits words only at ASCII blanks. Comments and passwords may hold any character. */
static void check_netrc_spaces(const char *path)
{
    struct buffer content = {0};
    if (!file_read(&content, "%s", path))
        cli_fail_with("cannot read %s: %m", path);
    struct text lines = buffer_text(&content), line, word, previous = text_of("");
    for (size_t number = 1; text_split(&lines, '\n', &line); number++) {
        for (; (word = text_word(&line)).length; previous = word) {
            bool is_password = text_equals(previous, "password");
            if (!is_password && *word.start == '#')
                break;
            if (is_password && *word.start == '"')
                line.length = 0;
            if (!is_password && has_unicode_space(word))
                cli_fail_with("%s:%zu: this line has a no-break space or another Unicode space, so "
                              "no password would be sent; type plain spaces",
                              path, number);
        }
    }
    explicit_bzero(content.bytes, content.length);
    buffer_free(&content);
}

void secret_check_netrc(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        cli_fail_with("cannot read %s: %m", path);
    if (!S_ISREG(status.st_mode))
        cli_fail_with("%s must be a regular file, since each scrape reads it", path);
    /* libcurl would pass over the first entry without a word. */
    char *line = read_first_line("password", path);
    if (text_skip_byte_order_mark(&(struct text){line, strlen(line)}))
        cli_fail_with("%s has a byte order mark; save it as UTF-8 without one", path);
    free(line);
    check_netrc_spaces(path);
}
