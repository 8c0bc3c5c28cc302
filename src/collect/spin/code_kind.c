#include "collect/spin/code_kind.h"

#include <fnmatch.h>
#include <string.h>

/* Wheels put a hash into a library's name, as in libgomp-a34b3233.so.1. The first match holds. */
static const struct {
    const char *pattern;
    struct library_kind is;
} libraries[] = {
    {"@(mca_@(io|fs|fbtl|fcoll|sharedfp)_|libmca_common_ompio)*", {CODE_WORK, false}},
    {"libmpi?(ch)[._-]*", {CODE_MPI, true}},
    {"@(mca_|lib@(mpifort|mpicxx|mca_common|open-pal|open-rte|hcoll))*", {CODE_MPI, false}},
    {"lib@(uc[cpst]|fabric|*-fi|pmi?([x2])|psm?(2))[._-]*", {CODE_MPI, false}},
    {"lib[nr]ccl[._-]*", {CODE_NCCL, false}},
    {"lib@(gomp|omp|iomp5|nvomp|craymp)[.-]*", {CODE_OPENMP, true}},
    {"@(lib?(scipy_)openblas*|libjvm.so)", {CODE_WORK, true}},
    {"@(\\[vdso]|ld-*|lib@(c|pthread|rt|event|ibverbs|mlx[45]|efa|ucm)[._-]*)",
     {CODE_SERVICE, false}},
};

/* A `?` stands for any letter, and a `*` for the rest. The first match holds. */
static const struct {
    const char *pattern;
    struct function_kind is;
} functions[] = {
    // clang-format off
    {"MPI_Wtime", {CODE_CLOCK, false}}, {"PMPI_Wtime", {CODE_CLOCK, false}},
    {"omp_get_wtime*", {CODE_CLOCK, false}}, {"gomp_ialias_omp_get_wtime", {CODE_CLOCK, false}},
    {"MPL_wtime*", {CODE_SERVICE, false}},

    {"PMPI_Init", {CODE_MPI, true}},
    {"MPI_*", {CODE_MPI, false}}, {"PMPI_*", {CODE_MPI, false}}, {"MPID*", {CODE_MPI, false}},
    {"MPIR_*", {CODE_MPI, false}}, {"MPIC_*", {CODE_MPI, false}}, {"ompi_*", {CODE_MPI, false}},
    {"opal_*", {CODE_MPI, false}}, {"mca_*", {CODE_MPI, false}}, {"ucp_*", {CODE_MPI, false}},
    {"uct_*", {CODE_MPI, false}}, {"ofi_*", {CODE_MPI, false}},

    {"ncclGetUniqueId", {CODE_NCCL, true}},
    {"nccl*", {CODE_NCCL, false}}, {"_Z??nccl*", {CODE_NCCL, false}},

    {"GOMP_parallel", {CODE_OPENMP, true}}, {"__kmpc_fork_call", {CODE_OPENMP, true}},
    {"GOMP_*", {CODE_OPENMP, false}}, {"gomp_*", {CODE_OPENMP, false}},
    {"__kmp*", {CODE_OPENMP, false}}, {"_Z??__kmp*", {CODE_OPENMP, false}},
    {"_ZL??__kmp*", {CODE_OPENMP, false}}, {"_ZN??kmp_flag*", {CODE_OPENMP, false}},

    /* These hand out OpenBLAS's work and wait for it. Its kernels are other functions. */
    {"exec_blas", {CODE_BLAS, true}},
    {"exec_blas_*", {CODE_BLAS, false}}, {"blas_thread_*", {CODE_BLAS, false}},
    {"inner_thread*", {CODE_BLAS, false}}, {"inner_advanced_thread*", {CODE_BLAS, false}},
    {"???mm_thread_*", {CODE_BLAS, false}}, {"???rk_thread_*", {CODE_BLAS, false}},
    {"?getrf_parallel", {CODE_BLAS, false}},

    /* The JVM's spin loops make calls, so their instructions do not give them away. */
    {"SpinPause", {CODE_OWN, true}},
    {"_ZN13ObjectMonitor7TrySpinE*", {CODE_OWN, false}},
    {"_ZN13ObjectMonitor8try_spinE*", {CODE_OWN, false}},
    {"_ZN13ObjectMonitor16short_fixed*", {CODE_OWN, false}},

    {"runtime.semtable", {CODE_GO_WAITERS, false}},
    // clang-format on
};

struct library_kind code_kind_of_library(const char *path)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    for (size_t i = 0; i < COUNT_OF(libraries); i++)
        if (fnmatch(libraries[i].pattern, name, FNM_EXTMATCH) == 0)
            return libraries[i].is;
    return (struct library_kind){CODE_WORK, false};
}

/* fnmatch is too slow for all the functions of a large program. */
static bool matches(const char *pattern, const char *name)
{
    for (; *name && (*pattern == *name || *pattern == '?'); name++)
        pattern++;
    return *pattern == '*' || *pattern == *name;
}

struct function_kind code_kind_of_function(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        if (matches(functions[i].pattern, name))
            return functions[i].is;
    return (struct function_kind){CODE_WORK, false};
}
