#include "config/misnamed.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

#include "base/file.h"

/* In any case, and with at most one letter that is missing, added, wrong or swapped with the next.
 * A digit or a sign, as in plots2.yaml or plots.yaml~, sets a file apart on purpose. */
static bool is_nearly(const char *typed, const char *meant)
{
    while (*meant && tolower((unsigned char)*typed) == *meant)
        typed++, meant++;
    if (strcasecmp(typed, meant + (*meant != '\0')) == 0)
        return true;
    if (!isalpha((unsigned char)*typed))
        return false;
    if (strcasecmp(typed + 1, meant) == 0 || (*meant && strcasecmp(typed + 1, meant + 1) == 0))
        return true;
    return *meant && meant[1] && tolower((unsigned char)typed[0]) == meant[1] &&
           tolower((unsigned char)typed[1]) == meant[0] && strcasecmp(typed + 2, meant + 2) == 0;
}

/* An editor may add an ending of its own, and a pasted name may bring blanks along. */
static bool is_meant_as(const char *file, const char *stem)
{
    char *copy = alloc_string(file), *rest = text_trim(copy);
    const char *own_stem = strsep(&rest, "."), *ending = strsep(&rest, ".");
    bool is_meant = ending && is_nearly(own_stem, stem) && is_nearly(ending, "yaml") &&
                    (!rest || fnmatch("@(txt|yaml|yml)", rest, FNM_EXTMATCH | FNM_CASEFOLD) == 0);
    free(copy);
    return is_meant;
}

char *misnamed_find(const char *folder, const char *name)
{
    string_list files = file_list("*", "%s", folder);
    char *stem = alloc_format("%.*s", (int)strcspn(name, "."), name), *found = NULL;
    EACH (file, files)
        if (!found && is_meant_as(*file, stem))
            found = alloc_string(*file);
    free(stem);
    string_list_free(&files);
    return found;
}
