#include "cluster/agent/stock.h"

#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"

#define TIME_IN_NAME "-[0-9]*T[0-9]*.[0-9][0-9][0-9]Z.jvr"

static int by_age(const void *left, const void *right)
{
    const struct stocked_file *a = left, *b = right;
    if (a->written_ns != b->written_ns)
        return a->written_ns < b->written_ns ? -1 : 1;
    return strcmp(a->name, b->name);
}

stock stock_take(const char *folder)
{
    stock files = {0};
    string_list names = file_list("@(node|job-*)" TIME_IN_NAME, "%s", folder);
    EACH (name, names) {
        char *path = alloc_format("%s/%s", folder, *name);
        struct stat status;
        if (lstat(path, &status) == 0 && S_ISREG(status.st_mode))
            *ARRAY_ADD(files) = (struct stocked_file){
                .name = alloc_string(*name),
                .bytes = status.st_size,
                .written_ns = status.st_mtim.tv_sec * NS_PER_SECOND + status.st_mtim.tv_nsec};
        free(path);
    }
    string_list_free(&names);
    if (files.count)
        qsort(files.items, files.count, sizeof *files.items, by_age);
    return files;
}

void stock_free(stock *files)
{
    EACH (file, *files)
        free(file->name);
    free(files->items);
}
