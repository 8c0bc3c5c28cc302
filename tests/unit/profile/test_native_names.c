#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "profile/native/address_space.h"
#include "profile/native/kernel_symbols.h"
#include "support/profile_run.h"

#define SPLIT PROFILED("profiled_split")
#define CASES PROFILED("profiled_cases")
#define STRIPPED PROFILED("profiled_split_stripped")
#define NO_ID PROFILED("profiled_split_no_id")

static void assert_named(struct profile *profile, const char *program)
{
    profile_run(profile, COMMAND(program, "phases", "60"));
    assert_percent(profile, "*;_start;*;main;heavy;spin*", 40, 95);
}

static void assert_nameless(struct profile *profile, const char *program)
{
    profile_run(profile, COMMAND(program, "phases", "60"));
    assert_percent(profile, "*;program+0x*;__libc_start_main;*;program+0x*;program+0x*", 90, 100);
}

static int line_of(const char *code)
{
    struct buffer source = {0};
    assert_true(file_read(&source, "%s/split.c", PROFILED_SOURCES));
    const char *found = strstr(source.bytes, code);
    assert_non_null(found);
    int line = 1;
    for (const char *at = source.bytes; at < found; at++)
        line += *at == '\n';
    buffer_free(&source);
    return line;
}

static void frames_have_files_lines_and_inlined_functions(void **state)
{
    char pattern[200];
    snprintf(pattern, sizeof pattern, "*/split.c:%d;profiled_split:*/split.c:%d;*/spin.h:[1-9]*",
             line_of("heavy(turn_ms)"), line_of("spin(cpu_ms * 0.7)"));
    assert_named(*state, SPLIT);
    assert_percent(*state, pattern, 40, 95);
}

static void a_program_at_a_fixed_address_is_named(void **state)
{
    assert_named(*state, PROFILED("profiled_split_fixed"));
}

static void debug_frame_stands_in_for_eh_frame(void **state)
{
    assert_named(*state, PROFILED("profiled_split_debug_frame"));
}

static void only_cxx_names_are_demangled(void **state)
{
    profile_run(*state, COMMAND(CASES, "c++"));
    assert_percent(*state, "*;main;f;solver::Grid<double>::relax(int)*", 90, 100);
}

static uint64_t offset_in_image(struct modules *modules, const char *path, uint64_t file_offset,
                                const char **function)
{
    struct stat status;
    address_space space = {0};
    assert_int_equal(stat(path, &status), 0);
    address_space_map(&space, modules, (struct mapping){.end = status.st_size, .time_ns = 1},
                      (struct file_identity){.path = path, .inode = status.st_ino});
    const struct site *site = modules_site(modules, getpid(), space.items, file_offset, 1);
    address_space_free(&space);
    *function = site ? site->frames[0].function : "";
    return site ? site->frames[0].offset : 0;
}

static void a_stripped_function_has_one_offset(void **state)
{
    const char *stripped = profile_copy(*state, STRIPPED, "program"), *name;
    assert_nameless(*state, stripped);

    /* Where it was built, the same file has its debug file beside it. */
    struct modules modules = {.debug_directory = alloc_string("/nonexistent")};
    int bytes_of_heavy = 0;
    for (uint64_t at = 0; at < 16384; at++) {
        uint64_t start = offset_in_image(&modules, STRIPPED, at, &name);
        if (strcmp(name, "heavy") == 0) {
            bytes_of_heavy++;
            assert_int_equal(offset_in_image(&modules, stripped, at, &name), start);
            assert_string_equal(name, "");
        }
    }
    assert_true(bytes_of_heavy > 20);
    modules_free(&modules);
}

static void a_debug_file_is_found_by_build_id(void **state)
{
    struct profile *profile = *state;
    const char *program = profile_copy(profile, STRIPPED, "program");
    profile_copy(profile, SPLIT, ".build-id/01/23456789abcdef.debug");
    assert_nameless(profile, program);
    profile_copy(profile, PROFILED("profiled_split_stripped.debug"),
                 ".build-id/01/23456789abcdef.debug");
    assert_named(profile, program);
}

static void a_debug_file_is_found_by_its_link_and_checksum(void **state)
{
    const char *program = profile_copy(*state, NO_ID, "program");
    profile_copy(*state, PROFILED("profiled_split_stripped.debug"), "profiled_split_no_id.debug");
    assert_nameless(*state, program);
    profile_copy(*state, PROFILED("profiled_split_no_id.debug"),
                 ".debug/profiled_split_no_id.debug");
    assert_named(*state, program);
}

static void a_deleted_program_is_read_while_it_lives(void **state)
{
    struct profile *profile = *state;
    const char *program = profile_copy(profile, CASES, "program");
    chmod(profile->fixture->root, 01777);
    assert_true(geteuid() != 0 || chown(program, 65534, 65534) == 0);
    profile_drop_privilege();
    profile_spawn(profile, COMMAND(program, "deleted", program));
    profile_open(profile);
    profile_continue(profile, false);
    assert_false(file_exists("%s", program));
    profile_drain(profile);
    assert_percent(profile, "*;main;deleted;in_child*", 90, 100);
}

static void a_file_that_took_the_name_lends_no_symbols(void **state)
{
    struct profile *profile = *state;
    const char *program = profile_copy(profile, SPLIT, "program");
    profile_spawn(profile, COMMAND(program, "phases", "60"));
    profile_open(profile);
    profile_continue(profile, false);
    assert_int_equal(rename(profile_copy(profile, SPLIT, "successor"), program), 0);
    profile_drain(profile);
    assert_percent(profile, "program;...;program+0x*", 85, 100);
    assert_int_equal(profile_count(profile, "*heavy*"), 0);
}

static void a_program_rewritten_in_place_is_read_again(void **state)
{
    struct profile *profile = *state;
    const char *program = profile_copy(profile, SPLIT, "program");
    profile_spawn(profile, COMMAND("sh", "-c", "$0 phases 60; kill -STOP $$; $0 c++", program));
    profile_open(profile);
    profile_continue(profile, true);
    profile_drain(profile);
    profile_copy(profile, CASES, "program");
    profile_continue(profile, true);
    profile_drain(profile);
    assert_percent(profile, "program;*;main;heavy*", 15, 60);
    assert_percent(profile, "program;*;main;f;solver*", 25, 75);
}

static void a_damaged_file_is_survived(void **state)
{
    struct error why;
    struct stat status = {0};
    const char *path = profile_copy(*state, SPLIT, "program"), *name;
    assert_true(elfutils_load(ELFUTILS_LIBRARY, &why) && stat(path, &status) == 0);
    int named = 0, rounds = 0;
    for (off_t size = status.st_size; size >= 0; size -= 997, rounds++) {
        struct modules modules = {.debug_directory = alloc_string("/nonexistent")};
        assert_int_equal(truncate(path, size), 0);
        bool has_main = false;
        for (uint64_t at = 0; at < 8192; at += 32) {
            offset_in_image(&modules, path, at, &name);
            has_main |= strcmp(name, "main") == 0;
        }
        named += has_main;
        modules_free(&modules);
    }
    assert_in_range(named, 1, rounds - 1);
}

static void dwarf_with_an_endless_string_is_left_out(void **state)
{
    struct error why;
    struct binary binary;
    GElf_Shdr strings = {0};
    const char *program = profile_copy(*state, SPLIT, "program");
    assert_true(elfutils_load(ELFUTILS_LIBRARY, &why));
    assert_true(binary_begin(&binary, open(program, O_RDWR)));
    assert_non_null(elfutils.gelf_getshdr(binary_section(&binary, ".debug_str"), &strings));
    assert_int_equal(pwrite(binary.fd, "x", 1, strings.sh_offset + strings.sh_size - 1), 1);
    binary_end(&binary);
    profile_run(*state, COMMAND(program, "phases", "60"));
    assert_percent(*state, "*;main;heavy", 40, 95);
}

static void only_so_many_unused_files_are_kept(void **state)
{
    struct error why;
    struct modules modules = {.debug_directory = alloc_string("/nonexistent")};
    assert_true(elfutils_load(ELFUTILS_LIBRARY, &why));
    for (int i = 0; i < 150; i++) {
        const char *function;
        char name[16];
        snprintf(name, sizeof name, "copy%d", i);
        offset_in_image(&modules, profile_copy(*state, STRIPPED, name), 0, &function);
    }
    modules_trim(&modules, 2);
    assert_int_equal(modules.count, 128);
    modules_free(&modules);
}

static void a_mapping_cuts_those_that_it_overlaps(void **state)
{
    (void)state;
    struct modules modules = {0};
    address_space space = {0};
    address_space_map(&space, &modules, (struct mapping){.start = 100, .end = 400},
                      (struct file_identity){.path = "/lib/old.so (deleted)", .inode = 1});
    address_space_map(&space, &modules, (struct mapping){.start = 200, .end = 300},
                      (struct file_identity){.path = "/lib/new.so", .inode = 2});
    assert_string_equal(module_name(address_space_find(&space, 199)->module), "old.so");
    assert_string_equal(module_name(address_space_find(&space, 200)->module), "new.so");
    assert_int_equal(address_space_find(&space, 300)->file_offset, 200);
    assert_null(address_space_find(&space, 400));

    address_space_map(&space, &modules, (struct mapping){.start = 50, .end = 400},
                      (struct file_identity){.path = "//anon"});
    assert_int_equal(space.count, 1);
    modules_trim(&modules, 0);
    assert_int_equal(modules.count, 1);
    address_space_free(&space);
    modules_free(&modules);
}

static void kernel_frames_hide_the_kernels_base(void **state)
{
    struct profile *profile = *state;
    struct kernel_symbols symbols = {0};
    fixture_write(profile->fixture, "proc/kallsyms",
                  "ffff1000 T _stext\nffff3000 t xfs_read\t[xfs]\nffff2000 T vfs_read\n"
                  "ffff2010 d some_data\n00000000 T hidden\n");
    kernel_symbols_read(&symbols, profile->fixture->root);
    assert_string_equal(kernel_symbols_frame(&symbols, 0xffff2020).function, "vfs_read");
    assert_int_equal(kernel_symbols_frame(&symbols, 0xffff2020).offset, 0x1000);
    assert_string_equal(kernel_symbols_frame(&symbols, 0xffff3000).function, "xfs_read");
    assert_string_equal(kernel_symbols_frame(&symbols, 16).function, "");
    kernel_symbols_free(&symbols);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        PROFILE_TEST(frames_have_files_lines_and_inlined_functions),
        PROFILE_TEST(a_program_at_a_fixed_address_is_named),
        PROFILE_TEST(debug_frame_stands_in_for_eh_frame),
        PROFILE_TEST(only_cxx_names_are_demangled),
        PROFILE_TEST(a_stripped_function_has_one_offset),
        PROFILE_TEST(a_debug_file_is_found_by_build_id),
        PROFILE_TEST(a_debug_file_is_found_by_its_link_and_checksum),
        PROFILE_TEST(a_deleted_program_is_read_while_it_lives),
        PROFILE_TEST(a_file_that_took_the_name_lends_no_symbols),
        PROFILE_TEST(a_program_rewritten_in_place_is_read_again),
        PROFILE_TEST(a_damaged_file_is_survived),
        PROFILE_TEST(dwarf_with_an_endless_string_is_left_out),
        PROFILE_TEST(only_so_many_unused_files_are_kept),
        cmocka_unit_test(a_mapping_cuts_those_that_it_overlaps),
        PROFILE_TEST(kernel_frames_hide_the_kernels_base),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
