#include "cluster/folder/description.h"

#include "base/file.h"

/* Generous guesses at what they take in memory. */
#define METADATA_BYTES 32768
#define SERIES_BYTES 640
#define CELL_BYTES 2048

static void destroy(void *value)
{
    struct description *description = value;
    points_free(description->names);
    reader_close(description->reader);
    free(description);
}

static void read_file(struct folder *folder, const struct folder_file *file, int fd,
                      struct cached *cached)
{
    struct description *description = cached->value;
    if (description) {
        partial_reader_catch_up(description->reader, fd);
        points_free(description->names);
    } else {
        struct error why;
        struct reader *reader = partial_reader_describe(fd, &file->outline, &why);
        if (!reader) {
            catalog_note_trouble(folder->catalog, file, why.text);
            return;
        }
        description = alloc_zeroed(1, sizeof *description);
        description->reader = reader;
    }
    const struct snapshot *snapshot = reader_snapshot(description->reader);
    description->names = points_new();
    description->size = file->size;
    size_t bytes =
        METADATA_BYTES + snapshot->series.count * SERIES_BYTES + snapshot->cells.count * CELL_BYTES;
    *cached = (struct cached){description, bytes, destroy};
    if (partial_reader_damage(description->reader))
        catalog_note_trouble(folder->catalog, file, partial_reader_damage(description->reader));
}

struct cached *description_take(struct folder *folder, const struct folder_file *file)
{
    struct cached *cached =
        cache_take(folder->cache, (struct cache_key){CACHED_DESCRIPTION, .serial = file->serial});
    const struct description *known = cached->value;
    int fd = known && known->size >= file->size ? -1 : catalog_open_file(folder->catalog, file);
    if (fd >= 0)
        read_file(folder, file, fd, cached);
    file_close(&fd);
    return cached;
}

json_t *description_copy_meta(struct folder *folder, const struct folder_file *file)
{
    struct cached *cached = description_take(folder, file);
    const struct description *description = cached->value;
    json_t *meta = description ? json_deep_copy(reader_snapshot(description->reader)->meta) : NULL;
    cache_give_back(folder->cache, cached);
    return meta;
}
