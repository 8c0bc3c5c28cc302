#include "support/fixture.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/async_file.h"
#include "base/clock.h"
#include "base/file.h"

static void text_that_is_not_printable_utf8_is_replaced(void **state)
{
    (void)state;
    char text[] =
        "caf\xC3\xA9 \xE2\x82 \x1B[0m \xC0\x80 \xED\xA0\x80 \xC2\x9B \xF0\x9F\x98\x80\xF0";
    assert_string_equal(text_make_printable(text),
                        "caf\xC3\xA9 ?? ?[0m ?? ??? ?? \xF0\x9F\x98\x80?");
}

static void a_key_matches_only_whole_and_at_a_line_start(void **state)
{
    (void)state;
    struct text lines =
        text_of("SwapCached: 1 kB\nfile_mapped 2\nCached:  3 kB\nfile 4\nmax max\n");
    int64_t value;
    assert_true(text_keyed_integer(lines, "Cached", &value) && value == 3);
    assert_true(text_keyed_integer(lines, "file", &value) && value == 4);
    assert_false(text_keyed_integer(lines, "max", &value));
}

static int never_read[2];

static int open_stalled(char **path, void *context, struct error *why)
{
    (void)context;
    (void)path;
    (void)why;
    return never_read[1];
}

static void a_stalled_file_holds_up_neither_appends_nor_the_end(void **state)
{
    (void)state;
    static char block[MIB];
    struct error why;
    assert_int_equal(pipe(never_read), 0);
    /* With pages of 64 KiB, a pipe would take a whole block. */
    assert_true(fcntl(never_read[1], F_SETPIPE_SZ, 1) > 0);
    struct async_file *file = async_file_open_with(
        "stalled", (struct async_file_opener){.open = open_stalled}, INT64_MAX, &why);
    size_t accepted = 0;
    for (int i = 0; i < 20; i++) {
        accepted += async_file_append(file, (struct text){block, sizeof block});
        async_file_flush(file);
    }
    assert_int_equal(accepted * sizeof block, ASYNC_FILE_LIMIT_BYTES);
    assert_false(async_file_close(file, clock_now_ns() + 50 * NS_PER_MS, NULL, &why));
    assert_non_null(strstr(why.text, "does not answer"));
    close(never_read[0]);
}

static void what_a_full_disk_refused_is_written_once_there_is_room(void **state)
{
    const struct fixture *fixture = *state;
    char *path = alloc_format("%s/file", fixture->root);
    struct rlimit before;
    struct error why;
    getrlimit(RLIMIT_FSIZE, &before);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){4, before.rlim_max});
    struct async_file *file = async_file_open(path);
    async_file_append(file, text_of("one two "));
    async_file_flush(file);
    for (int i = 0; i < 5000 && !async_file_is_failing(file, &why); i++)
        clock_sleep_ns(NS_PER_MS);
    setrlimit(RLIMIT_FSIZE, &before);
    assert_true(async_file_is_failing(file, &why));

    async_file_append(file, text_of("three"));
    assert_true(async_file_close(file, clock_now_ns() + 10 * NS_PER_SECOND, NULL, &why));
    struct buffer content = {0};
    assert_true(file_read(&content, "%s", path));
    assert_string_equal(content.bytes, "one two three");
    buffer_free(&content);
    free(path);
}

static int gate[2];

static int open_when_let(char **path, void *context, struct error *why)
{
    (void)context;
    (void)why;
    char byte;
    return read(gate[0], &byte, 1) == 1 ? open(*path, O_WRONLY | O_CREAT, 0600) : -1;
}

static void a_file_that_is_slow_to_open_is_not_waited_for_and_gets_all(void **state)
{
    struct error why;
    struct buffer content = {0};
    char *path = alloc_format("%s/slow", ((struct fixture *)*state)->root);
    assert_int_equal(pipe(gate), 0);
    struct async_file *file = async_file_open_with(
        path, (struct async_file_opener){.open = open_when_let}, clock_now_ns(), &why);
    assert_true(async_file_append(file, text_of("early")));
    async_file_flush(file);
    assert_int_equal(write(gate[1], "", 1), 1);
    assert_true(async_file_close(file, clock_now_ns() + 60 * NS_PER_SECOND, NULL, &why));
    assert_true(file_read(&content, "%s", path));
    assert_string_equal(content.bytes, "early");
    buffer_free(&content);
    free(path);
}

static void a_path_that_is_too_long_is_refused_and_not_shortened(void **state)
{
    (void)state;
    char slashes[2 * PATH_MAX] = {0};
    memset(slashes, '/', sizeof slashes - 1);
    assert_true(file_exists("%.*s", PATH_MAX - 1, slashes));
    assert_false(file_exists("%s", slashes));
    assert_int_equal(errno, ENAMETOOLONG);
}

static void a_path_is_made_absolute_without_asking_for_it(void **state)
{
    (void)state;
    char *here = getcwd(NULL, 0), *below = alloc_format("%s/absent/../file", here);
    const char *cases[][2] = {{"./absent//../file", below}, {"/a/./b/", "/a/b"}, {"//", "/"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *made = file_absolute_path(cases[i][0]);
        assert_string_equal(made, cases[i][1]);
        free(made);
    }
    free(below);
    free(here);
}

static void files_that_share_a_thread_each_get_their_own_bytes(void **state)
{
    const char *root = ((struct fixture *)*state)->root;
    struct async_thread *thread = async_thread_start();
    struct async_file *files[20];
    struct error why;
    struct buffer content = {0};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        char *path = alloc_format("%s/%s%zu", root, i ? "" : "absent/", i);
        files[i] = async_file_open_on(thread, path);
        async_file_append(files[i], text_of(basename(path)));
        free(path);
    }
    async_thread_flush(thread);
    for (size_t i = 1; i < COUNT_OF(files); i++) {
        for (int64_t number = 0; !file_read_integer(&number, "%s/%zu", root, i);)
            clock_sleep_ns(NS_PER_MS);
        async_file_append(files[i], text_of(" end"));
        assert_true(async_file_close(files[i], INT64_MAX, NULL, &why));
        char *expected = alloc_format("%zu end", i);
        assert_true(file_read(&content, "%s/%zu", root, i));
        assert_string_equal(content.bytes, expected);
        free(expected);
    }
    assert_false(async_file_close(files[0], INT64_MAX, NULL, &why));
    assert_non_null(strstr(why.text, "absent/0: No such file"));
    async_thread_release(thread);
    buffer_free(&content);
}

/* Puts a pipe in place of the file that we have open under this path, and gives its other end. */
static int replace_by_pipe(const char *path)
{
    struct stat wanted, found;
    int ends[2], fd = 0;
    while (stat(path, &wanted) != 0 || !wanted.st_size)
        clock_sleep_ns(NS_PER_MS);
    while (fstat(fd, &found) != 0 || found.st_dev != wanted.st_dev || found.st_ino != wanted.st_ino)
        fd++;
    assert_int_equal(pipe(ends), 0);
    assert_int_equal(dup2(ends[1], fd), fd);
    close(ends[1]);
    return ends[0];
}

static void a_file_that_hangs_does_not_hold_up_those_that_share_its_thread(void **state)
{
    const char *root = ((struct fixture *)*state)->root;
    struct async_thread *thread = async_thread_start();
    char *hung_path = alloc_format("%s/hung", root), *other_path = alloc_format("%s/other", root);
    struct async_file *hung = async_file_open_on(thread, hung_path);
    struct async_file *other = async_file_open_on(thread, other_path);
    struct error why;
    async_file_append(hung, text_of("start"));
    async_thread_flush(thread);
    int drain = replace_by_pipe(hung_path);
    size_t length = ASYNC_FILE_LIMIT_BYTES / 2;
    char *bytes = alloc_zeroed(length, 1);
    async_file_append(hung, (struct text){bytes, length});
    async_thread_flush(thread);
    assert_int_equal(read(drain, bytes, 1), 1);

    async_file_append(other, text_of("1"));
    for (int64_t number = 0; !file_read_integer(&number, "%s", other_path);) {
        async_thread_flush(thread);
        clock_sleep_ns(NS_PER_MS);
    }
    assert_true(async_file_close(other, INT64_MAX, NULL, &why));
    for (size_t left = length - 1; left;)
        left -= (size_t)read(drain, bytes, left);
    assert_true(async_file_close(hung, INT64_MAX, NULL, &why));
    assert_int_equal(read(drain, bytes, 1), 0);
    async_thread_release(thread);
    close(drain);
    free(bytes);
    free(hung_path);
    free(other_path);
}

static void bisection_finds_the_first_item_that_fits_or_the_count(void **state)
{
    (void)state;
    ARRAY(int) numbers = {.items = (int[]){1, 3, 3, 7}, .count = 4};
    static const size_t first_at_least[] = {0, 0, 1, 1, 3, 3, 3, 3, 4};
    for (int least = 0; least < (int)COUNT_OF(first_at_least); least++)
        assert_int_equal(ARRAY_FIRST_WHERE(one, numbers, *one >= least), first_at_least[least]);
}

static void filtering_keeps_the_order(void **state)
{
    (void)state;
    ARRAY(int) numbers = {.items = (int[]){2, 1, 4, 3, 5, 6}, .count = 6};
    ARRAY_KEEP(one, numbers, *one % 2);
    assert_int_equal(numbers.count, 3);
    assert_memory_equal(numbers.items, ((int[]){1, 3, 5}), 3 * sizeof(int));
}

static void a_setting_is_written_only_to_a_file_that_exists(void **state)
{
    const struct fixture *fixture = *state;
    int64_t value;
    assert_false(file_write_setting("size 7", "%s/setting", fixture->root));
    assert_false(file_has_match("set*", "%s", fixture->root));
    fixture_write(fixture, "setting", "size 1\n");
    assert_true(file_write_setting("size 7", "%s/setting", fixture->root));
    string_list paths = file_list_paths("set*", "%s", fixture->root);
    assert_int_equal(paths.count, 1);
    assert_true(file_read_keyed(&value, "size", "%s", paths.items[0]) && value == 7);
    string_list_free(&paths);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_path_that_is_too_long_is_refused_and_not_shortened),
        cmocka_unit_test(a_path_is_made_absolute_without_asking_for_it),
        FIXTURE_TEST(files_that_share_a_thread_each_get_their_own_bytes),
        FIXTURE_TEST(a_file_that_hangs_does_not_hold_up_those_that_share_its_thread),
        cmocka_unit_test(bisection_finds_the_first_item_that_fits_or_the_count),
        cmocka_unit_test(filtering_keeps_the_order),
        FIXTURE_TEST(a_setting_is_written_only_to_a_file_that_exists),
        FIXTURE_TEST(a_file_that_is_slow_to_open_is_not_waited_for_and_gets_all),
        cmocka_unit_test(text_that_is_not_printable_utf8_is_replaced),
        cmocka_unit_test(a_key_matches_only_whole_and_at_a_line_start),
        cmocka_unit_test(a_stalled_file_holds_up_neither_appends_nor_the_end),
        FIXTURE_TEST(what_a_full_disk_refused_is_written_once_there_is_room),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
