#include "collect/spin/code_map.h"

#include <stdio.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "kernel/mapped_file.h"

#define MOST_FILES 1024
#define MOST_REGIONS 4096
#define MEMMOVE_BYTES 1536

static uint64_t device_of(const struct mapped_code *code)
{
    return makedev(code->file.major, code->file.minor);
}

static struct code_file *find_file(const code_files *files, const struct mapped_code *code)
{
    return ARRAY_FIND(one, *files,
                      one->device == device_of(code) && one->inode == code->file.inode);
}

/* libc has no symbol for the variant of memmove that suits this CPU, but we use the same one. */
static void add_own_libc(code_files *files)
{
    struct buffer maps = {0};
    struct mapped_code code;
    uint64_t address = (uintptr_t)memmove;
    file_read(&maps, "/proc/self/maps");
    for (struct text rest = buffer_text(&maps); mapped_code_next(&rest, &code);) {
        /* A sanitizer puts a memmove of its own into our executable. */
        if (address < code.start || address >= code.end ||
            code_kind_of_library(code.file.path).kind != CODE_SERVICE)
            continue;
        uint64_t offset = address - code.start + code.file_offset;
        struct code_file *file = ARRAY_ADD(*files);
        *file = (struct code_file){.device = device_of(&code), .inode = code.file.inode};
        *ARRAY_ADD(file->ranges) = (struct code_range){offset, offset + MEMMOVE_BYTES, CODE_COPY};
    }
    buffer_free(&maps);
}

static code_ranges read_exceptions(code_files *files, pid_t pid, const struct mapped_code *code)
{
    struct code_file *file = find_file(files, code);
    if (file)
        return file->ranges;
    int fd =
        files->count < MOST_FILES ? mapped_file_open(&code->file, pid, code->start, code->end) : -1;
    if (fd < 0)
        return (code_ranges){0};
    file = ARRAY_ADD(*files);
    *file = (struct code_file){device_of(code), code->file.inode, functions_find(fd)};
    return file->ranges;
}

static void add_region(struct code_map *map, struct code_region region)
{
    *ARRAY_ADD(map->regions) = region;
    if (code_is_runtime(region.kind))
        map->has[region.kind] = true;
    uint64_t shift = region.start - region.file_offset;
    EACH (range, region.exceptions)
        if (code_is_runtime(range->kind))
            map->has[range->kind] = true;
        else if (range->kind == CODE_GO_WAITERS)
            map->go_waiters =
                (struct code_range){range->start + shift, range->end + shift, range->kind};
}

void code_map_read(struct code_map *map, code_files *files, const char *root, pid_t pid,
                   bool searches_program)
{
    char link[32], program[PATH_MAX] = "";
    struct buffer maps = {0};
    struct mapped_code code;
    if (!files->count && !*root)
        add_own_libc(files);
    snprintf(link, sizeof link, "/proc/%d/exe", pid);
    searches_program = searches_program && readlink(link, program, sizeof program - 1) > 0;
    file_read(&maps, "%s/proc/%d/maps", root, pid);
    free(map->regions.items);
    *map = (struct code_map){0};
    for (struct text rest = buffer_text(&maps);
         map->regions.count < MOST_REGIONS && mapped_code_next(&rest, &code);) {
        struct library_kind is = code_kind_of_library(code.file.path);
        struct code_region region = {code.start, code.end, code.file_offset, .kind = is.kind};
        /* The link of a program that has been replaced ends in " (deleted)". */
        bool is_program = searches_program && code.file.inode &&
                          strncmp(program, code.file.path, strlen(code.file.path)) == 0;
        if (!*root && (is.has_exceptions || is_program))
            region.exceptions = read_exceptions(files, pid, &code);
        else if (is.kind == CODE_SERVICE && find_file(files, &code))
            region.exceptions = find_file(files, &code)->ranges;
        add_region(map, region);
    }
    buffer_free(&maps);
    if (!code_map_has_runtime(map) && !map->has[CODE_OWN]) {
        free(map->regions.items);
        *map = (struct code_map){.go_waiters = map->go_waiters};
    }
}

bool code_map_has_runtime(const struct code_map *map)
{
    return map->has[CODE_MPI] || map->has[CODE_NCCL] || map->has[CODE_OPENMP] ||
           map->has[CODE_BLAS];
}

bool code_map_find(const struct code_map *map, uint64_t address, enum code_kind *out)
{
    size_t i = ARRAY_FIRST_WHERE(region, map->regions, region->end > address);
    if (i == map->regions.count || map->regions.items[i].start > address)
        return false;
    const struct code_region *region = &map->regions.items[i];
    uint64_t offset = address - region->start + region->file_offset;
    i = ARRAY_FIRST_WHERE(range, region->exceptions, range->end > offset);
    bool is_exception = i < region->exceptions.count && region->exceptions.items[i].start <= offset;
    *out = is_exception ? region->exceptions.items[i].kind : region->kind;
    return true;
}

void code_files_free(code_files *files)
{
    EACH (file, *files)
        free(file->ranges.items);
    free(files->items);
}
