#include "collect/node/value_files.h"

#include "base/clock.h"
#include "base/file.h"

#define LOOK_AGAIN_NS (10 * NS_PER_SECOND)

struct value_file {
    size_t series;
    int fd; /* -1 for a fixed value */
    int64_t fixed;
};

/* While looking, `present` marks the series that have a file already. */
static void add(struct value_files *files, enum metric_id metric, const char *const *labels,
                struct value_file file)
{
    file.series = snapshot_intern(files->out, &metric_catalogue[metric], labels);
    if (file.series == SIZE_MAX || files->out->series.items[file.series].present) {
        file_close(&file.fd);
        return;
    }
    files->out->series.items[file.series].present = true;
    *ARRAY_ADD(files->of) = file;
}

void value_files_add(struct value_files *files, enum metric_id metric, const char *const *labels,
                     const char *directory, const char *name)
{
    int fd = file_open("%s/%s", directory, name);
    if (fd >= 0)
        add(files, metric, labels, (struct value_file){.fd = fd});
}

void value_files_add_fixed(struct value_files *files, enum metric_id metric,
                           const char *const *labels, int64_t steps)
{
    add(files, metric, labels, (struct value_file){.fd = -1, .fixed = steps});
}

static void close_files(struct value_files *files)
{
    EACH (file, files->of)
        file_close(&file->fd);
    files->of.count = 0;
}

static bool read_value(const struct value_file *file, struct buffer *scratch, int64_t *value)
{
    char *end;
    *value = file->fixed;
    if (file->fd < 0)
        return true;
    if (!file_reread(file->fd, scratch))
        return false;
    *value = (int64_t)strtoull(scratch->bytes, &end, 10);
    return end != scratch->bytes;
}

bool value_files_sample(struct value_files *files, value_files_finder *find, struct tick *tick)
{
    if (tick->first || tick->now_ns - files->looked_ns >= LOOK_AGAIN_NS) {
        close_files(files);
        files->out = tick->out;
        files->looked_ns = tick->now_ns;
        find(files, tick->env->root);
    }
    bool any = false;
    EACH (file, files->of) {
        int64_t value;
        tick->out->series.items[file->series].present = false;
        if (read_value(file, &tick->scratch, &value)) {
            snapshot_set(tick->out, file->series, value);
            any = true;
        }
    }
    return any;
}

void value_files_close(void *state)
{
    struct value_files *files = state;
    close_files(files);
    free(files->of.items);
}
