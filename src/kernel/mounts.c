#include "kernel/mounts.h"

#include <string.h>

void mounts_unescape(struct text word, char out[PATH_MAX])
{
    size_t length = 0;
    for (size_t i = 0; i < word.length && length < PATH_MAX - 1; i++) {
        const char *at = word.start + i;
        if (*at == '\\' && i + 3 < word.length) {
            out[length++] = (char)((at[1] & 3) << 6 | (at[2] & 7) << 3 | (at[3] & 7));
            i += 3;
        } else {
            out[length++] = *at;
        }
    }
    out[length] = '\0';
}

bool mounts_next(struct text *mountinfo, struct mount_entry *out)
{
    for (struct text line; text_split(mountinfo, '\n', &line);) {
        text_skip_words(&line, 2);
        out->device_number = text_word(&line);
        mounts_unescape(text_word(&line), out->root);
        mounts_unescape(text_word(&line), out->point);
        while (line.length && !text_equals(text_word(&line), "-"))
            continue;
        out->type = text_word(&line);
        mounts_unescape(text_word(&line), out->source);
        out->options = text_word(&line);
        if (out->type.length)
            return true;
    }
    return false;
}

const char *mounts_path_below(const char *path, const char *directory)
{
    size_t length = strcmp(directory, "/") == 0 ? 0 : strlen(directory);
    if (strncmp(path, directory, length) != 0 || (path[length] != '/' && path[length] != '\0'))
        return NULL;
    return strcmp(path + length, "/") == 0 ? "" : path + length;
}
