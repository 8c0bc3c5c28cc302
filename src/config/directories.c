#include "config/directories.h"

#include <string.h>

#include "base/file.h"

static void add_if_there(string_list *out, const char *base, const char *folder, const char *name)
{
    if (file_exists("%s%s/%s", base, folder, name))
        *ARRAY_ADD(*out) = alloc_format("%s%s/%s", base, folder, name);
}

static bool find_files(const char *name, const char *chosen, string_list *out, struct error *why)
{
    const char *xdg = getenv("XDG_CONFIG_HOME"), *home = getenv("HOME");
    add_if_there(out, "/etc", "/jobvitals", name);
    if (xdg && *xdg == '/')
        add_if_there(out, xdg, "/jobvitals", name);
    else if (home && *home == '/')
        add_if_there(out, home, "/.config/jobvitals", name);

    if (!chosen)
        chosen = getenv("JOBVITALS_CONFIG");
    if (!chosen || !*chosen)
        return true;
    add_if_there(out, chosen, "", name);
    int stem = (int)strcspn(name, ".");
    if (!file_exists("%s/%s", chosen, name) && file_exists("%s/%.*s.yml", chosen, stem, name))
        return error_set(why, "%s/%.*s.yml is not read; rename it to %s", chosen, stem, name, name);
    return file_exists("%s/", chosen) ||
           error_system(why, "cannot use %s as the configuration folder", chosen);
}

bool config_merge_files(const char *name, const char *chosen, config_merger *merge, void *target,
                        struct error *why)
{
    string_list paths = {0};
    struct yaml_file file;
    bool sound = find_files(name, chosen, &paths, why);
    EACH (path, paths)
        sound = sound && yaml_file_read(&file, *path, why) && merge(target, &file);
    string_list_free(&paths);
    return sound;
}
