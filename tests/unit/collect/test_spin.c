/* Which code counts as a runtime's waits, and what the samples of a thread are taken to show. */
#include <unistd.h>

#include "collect/spin/code_map.h"
#include "collect/spin/tally.h"
#include "support/fixture.h"

#define DEFINE(name)                                                                               \
    int name(void);                                                                                \
    __attribute__((noinline, aligned(256))) int name(void)                                         \
    {                                                                                              \
        return __LINE__;                                                                           \
    }

/* This program has OpenMP linked in, as far as names go, but not MPI. */
DEFINE(GOMP_parallel)
DEFINE(solve)
DEFINE(gomp_barrier_wait)
DEFINE(omp_get_wtime)
DEFINE(opal_of_my_own)

static void libraries_are_known_under_the_names_that_they_ship_with(void **state)
{
    (void)state;
    static const struct {
        const char *path;
        enum code_kind kind;
    } cases[] = {
        {"/usr/lib/libmpi.so.40.30.4", CODE_MPI},
        {"/opt/cray/libmpi_gnu_123.so.12", CODE_MPI},
        {"/usr/lib/libmpich.so.12", CODE_MPI},
        {"/usr/lib/openmpi3/mca_btl_vader.so", CODE_MPI},
        {"/usr/lib/libopen-pal.so.40", CODE_MPI},
        {"/usr/lib/ucx/libuct_ib.so.0", CODE_MPI},
        {"/opt/intel/prov/libmlx-fi.so", CODE_MPI},
        {"/usr/lib/libpmix.so.2", CODE_MPI},
        {"/usr/lib/openmpi3/mca_io_romio321.so", CODE_WORK},
        {"/env/nvidia/nccl/lib/libnccl.so.2", CODE_NCCL},
        {"/env/torch/lib/libgomp-a34b3233.so.1", CODE_OPENMP},
        {"/env/lib/libomp.so", CODE_OPENMP},
        {"/env/lib/libiomp5.so", CODE_OPENMP},
        {"/usr/lib/libomptarget.so", CODE_WORK},
        {"/usr/lib/libmpir.so.23", CODE_WORK},
        {"/env/numpy.libs/libscipy_openblas64_-32a4b2a6.so", CODE_WORK},
        {"/usr/lib64/libc-2.28.so", CODE_SERVICE},
        {"[vdso]", CODE_SERVICE},
        {"/usr/lib/libcrypto.so.3", CODE_WORK},
        {"/home/libmpi.so/solver", CODE_WORK},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        if (code_kind_of_library(cases[i].path).kind != cases[i].kind)
            fail_msg("%s", cases[i].path);
}

static void only_the_drivers_of_openblas_wait(void **state)
{
    (void)state;
    assert_true(code_kind_of_library("libscipy_openblas64_-32a4b2a6.so").has_exceptions);
    assert_int_equal(code_kind_of_function("blas_thread_server").kind, CODE_BLAS);
    assert_int_equal(code_kind_of_function("inner_thread").kind, CODE_BLAS);
    assert_int_equal(code_kind_of_function("_ZN13ObjectMonitor7TrySpinEP10Ja").kind, CODE_OWN);
    assert_int_equal(code_kind_of_function("dgemm_thread_nn").kind, CODE_BLAS);
    assert_int_equal(code_kind_of_function("dgemm_kernel_HASWELL").kind, CODE_WORK);
    assert_int_equal(code_kind_of_function("dot_thread_function").kind, CODE_WORK);
}

static enum code_kind kind_at(const struct code_map *map, int (*function)(void))
{
    enum code_kind kind;
    assert_true(code_map_find(map, (uintptr_t)function, &kind));
    return kind;
}

static void a_static_runtime_is_found_by_its_symbols(void **state)
{
    (void)state;
    struct code_map map = {0};
    code_files files = {0};
    code_map_read(&map, &files, "", getpid(), true);
    assert_true(map.has[CODE_OPENMP]);
    assert_false(map.has[CODE_MPI]);
    assert_int_equal(kind_at(&map, GOMP_parallel), CODE_OPENMP);
    assert_int_equal(kind_at(&map, gomp_barrier_wait), CODE_OPENMP);
    assert_int_equal(kind_at(&map, omp_get_wtime), CODE_CLOCK);
    assert_int_equal(kind_at(&map, solve), CODE_WORK);
    assert_int_equal(kind_at(&map, opal_of_my_own), CODE_WORK);
    free(map.regions.items);
    code_files_free(&files);
}

/* A letter is a sample: w for work, o for OpenMP, m for MPI. A capital one ends a system call. A
 * dot is a sample that the kernel left out. */
static void assert_spins_in_kernel(const char *samples, double own_system_ratio, int expected)
{
    struct tally tally = {0};
    int64_t unseen = 0;
    for (const char *at = samples; *at; at++) {
        if (*at == '.') {
            unseen++;
            continue;
        }
        int letter = *at | ' ';
        enum code_kind kind = letter == 'w' ? CODE_WORK : letter == 'o' ? CODE_OPENMP : CODE_MPI;
        tally_add(&tally, (struct sighting){kind, .ends_system_call = *at != letter}, unseen);
        unseen = 0;
    }
    tally_end(&tally, unseen);
    assert_int_equal(
        (int)tally_estimate(&tally, 1, (struct thread_traits){.own_system_ratio = own_system_ratio})
            .spinning_system,
        expected);
}

static void unseen_time_in_the_kernel_goes_to_its_likely_cause(void **state)
{
    (void)state;
    assert_spins_in_kernel("w..w..wo...o..", 1, 5);     /* a long wait after page faults */
    assert_spins_in_kernel("w..Ow..w..Ow", 0, 6);       /* short waits that yield */
    assert_spins_in_kernel("w..Ow..W..w", 0, 3);        /* the program makes calls too */
    assert_spins_in_kernel("w....w....mw....w", 0, 12); /* MPI has the kernel copy */
    assert_spins_in_kernel("w....w....mw....w", 1, 0);  /* page faults explain the same */
    assert_spins_in_kernel("w....w....ow....w", 0, 0);
    assert_spins_in_kernel("........", 0, 0);
}

static bool shows_progress(int64_t unseen, int64_t calls, bool is_in_program)
{
    struct tally tally = {0};
    for (int64_t i = 0; i < 30; i++)
        tally_add(&tally, (struct sighting){CODE_MPI, .ends_system_call = i < calls}, 0);
    tally_add(&tally, (struct sighting){CODE_WORK, .shows_progress = is_in_program}, unseen);
    return tally_estimate(&tally, 1, (struct thread_traits){0}).shows_progress;
}

static void a_rank_that_only_polls_shows_no_progress(void **state)
{
    (void)state;
    assert_false(shows_progress(1, 0, false));
    assert_false(shows_progress(30, 10, false));
    assert_true(shows_progress(30, 0, false));
    assert_true(shows_progress(0, 0, true));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(libraries_are_known_under_the_names_that_they_ship_with),
        cmocka_unit_test(only_the_drivers_of_openblas_wait),
        cmocka_unit_test(a_static_runtime_is_found_by_its_symbols),
        cmocka_unit_test(unseen_time_in_the_kernel_goes_to_its_likely_cause),
        cmocka_unit_test(a_rank_that_only_polls_shows_no_progress),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
