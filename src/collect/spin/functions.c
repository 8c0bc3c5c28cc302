#include "collect/spin/functions.h"

#include <elf.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/number.h"

#define MOST_SECTIONS 256
#define MOST_TABLE_BYTES ((uint64_t)(64 * MIB))
#define MOST_MATCHES 32768
/* The padding between two functions. */
#define ALIGNMENT_BYTES 64
/* The most that the static functions of one of OpenBLAS's drivers take. */
#define UNNAMED_BYTES 16384

struct known_name {
    uint32_t offset;
    struct function_kind is;
};

struct reader {
    FILE *file;
    Elf64_Shdr sections[MOST_SECTIONS];
    size_t section_count;
    const Elf64_Shdr *table;
    uint64_t symbols_left;
    ARRAY(struct known_name) names;
};

static bool seek(const struct reader *reader, uint64_t offset)
{
    return offset <= INT64_MAX && fseeko(reader->file, (off_t)offset, SEEK_SET) == 0;
}

/* A stripped file has only the symbols that it exports. */
static bool find_table(struct reader *reader)
{
    Elf64_Ehdr header;
    if (fread(&header, sizeof header, 1, reader->file) != 1 ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64 ||
        header.e_shnum > MOST_SECTIONS || !seek(reader, header.e_shoff))
        return false;
    reader->section_count =
        fread(reader->sections, sizeof *reader->sections, header.e_shnum, reader->file);
    for (size_t i = 0; i < reader->section_count; i++) {
        const Elf64_Shdr *section = &reader->sections[i];
        if ((section->sh_type == SHT_SYMTAB ||
             (section->sh_type == SHT_DYNSYM && !reader->table)) &&
            section->sh_size <= MOST_TABLE_BYTES && section->sh_link < reader->section_count &&
            reader->sections[section->sh_link].sh_size <= MOST_TABLE_BYTES)
            reader->table = section;
    }
    return reader->table;
}

static void find_names(struct reader *reader)
{
    const Elf64_Shdr *strings = &reader->sections[reader->table->sh_link];
    char name[CODE_NAME_BYTES + 1];
    if (!seek(reader, strings->sh_offset))
        return;
    for (uint32_t at = 0, start = 0; at < strings->sh_size; at++) {
        int letter = getc_unlocked(reader->file);
        if (letter == EOF || reader->names.count == MOST_MATCHES)
            return;
        name[min64(at - start, CODE_NAME_BYTES)] = (char)letter;
        if (letter)
            continue;
        struct function_kind is = code_kind_of_function(name);
        if (is.kind != CODE_WORK)
            *ARRAY_ADD(reader->names) = (struct known_name){start, is};
        start = at + 1;
    }
}

static void rewind_symbols(struct reader *reader)
{
    reader->symbols_left =
        seek(reader, reader->table->sh_offset) ? reader->table->sh_size / sizeof(Elf64_Sym) : 0;
}

/* Data that starts as zeros is not in the file, so it gets the offset that it would have if it were
 * mapped together with the code. */
static const Elf64_Shdr *section_of_code(const struct reader *reader)
{
    size_t i = 0;
    while (i + 1 < reader->section_count && !(reader->sections[i].sh_flags & SHF_EXECINSTR))
        i++;
    return &reader->sections[i];
}

static bool next_function(struct reader *reader, struct code_range *out, bool *proves_runtime)
{
    Elf64_Sym symbol;
    while (reader->symbols_left && fread_unlocked(&symbol, sizeof symbol, 1, reader->file) == 1) {
        reader->symbols_left--;
        if (symbol.st_shndx == SHN_UNDEF || symbol.st_shndx >= reader->section_count)
            continue;
        size_t i = ARRAY_FIRST_WHERE(name, reader->names, name->offset >= symbol.st_name);
        struct function_kind is = {CODE_WORK, false};
        if (i < reader->names.count && reader->names.items[i].offset == symbol.st_name)
            is = reader->names.items[i].is;
        bool is_data = is.kind == CODE_GO_WAITERS;
        if (ELF64_ST_TYPE(symbol.st_info) != (is_data ? STT_OBJECT : STT_FUNC))
            continue;
        const Elf64_Shdr *section =
            is_data ? section_of_code(reader) : &reader->sections[symbol.st_shndx];
        uint64_t start = symbol.st_value - section->sh_addr + section->sh_offset;
        *out = (struct code_range){start, start + symbol.st_size, is.kind};
        *proves_runtime = is.proves_runtime;
        return true;
    }
    return false;
}

static int by_start(const void *left, const void *right)
{
    const struct code_range *a = left, *b = right;
    return COMPARE(a->start, b->start);
}

/* A program's own function can have a name like a runtime's. */
static code_ranges find_ranges(struct reader *reader)
{
    code_ranges ranges = {0};
    bool is_proved[CODE_CLOCK + 1] = {0}, proves;
    struct code_range function;
    rewind_symbols(reader);
    while (ranges.count < MOST_MATCHES && next_function(reader, &function, &proves))
        if (function.kind != CODE_WORK) {
            *ARRAY_ADD(ranges) = function;
            is_proved[function.kind] |= proves;
        }
    ARRAY_KEEP(range, ranges, !code_is_runtime(range->kind) || is_proved[range->kind]);
    ARRAY_SORT(ranges, by_start);
    return ranges;
}

/* OpenBLAS waits in static functions, each of which comes just before an exported one. */
static void add_unnamed_waits(struct reader *reader, code_ranges ranges)
{
    uint64_t *starts = alloc_zeroed(ranges.count, sizeof *starts);
    struct code_range function;
    bool proves;
    rewind_symbols(reader);
    while (next_function(reader, &function, &proves)) {
        size_t i = ARRAY_FIRST_WHERE(range, ranges, range->start > function.start);
        if (i < ranges.count && function.end > starts[i])
            starts[i] = function.end;
    }
    for (size_t i = 0; i < ranges.count; i++)
        if (ranges.items[i].kind == CODE_BLAS && ranges.items[i].start - starts[i] <= UNNAMED_BYTES)
            ranges.items[i].start = starts[i];
    free(starts);
}

static code_ranges join_neighbours(code_ranges ranges)
{
    code_ranges joined = {0};
    struct code_range *last = NULL;
    EACH (range, ranges) {
        if (!last || last->kind != range->kind || range->start >= last->end + ALIGNMENT_BYTES) {
            last = ARRAY_ADD(joined);
            *last = *range;
        } else if (range->end > last->end) {
            last->end = range->end;
        }
    }
    return joined;
}

code_ranges functions_find(int fd)
{
    struct reader reader = {.file = fdopen(fd, "r")};
    if (!reader.file) {
        close(fd);
        return (code_ranges){0};
    }
    code_ranges ranges = {0};
    if (find_table(&reader))
        find_names(&reader);
    if (reader.table && reader.names.count)
        ranges = find_ranges(&reader);
    if (ranges.count && reader.table->sh_type == SHT_DYNSYM)
        add_unnamed_waits(&reader, ranges);
    fclose(reader.file);
    code_ranges joined = join_neighbours(ranges);
    free(ranges.items);
    free(reader.names.items);
    return joined;
}
