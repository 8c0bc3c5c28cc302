#include "cli/doctor_stacks.h"

#include <errno.h>
#include <sys/uio.h>

#include "base/file.h"
#include "profile/feed.h"
#include "profile/python/denial.h"

static json_t *describe(enum stack_source source, const char *about, const struct error *why)
{
    json_t *problems = why ? json_pack("[{s:[], s:o, s:s?}]", "metrics", "reason",
                                       json_printable(why->text), "remedy", why->remedy)
                           : json_array();
    return json_pack("{s:s, s:s, s:s, s:n, s:[], s:o}", "name", stack_source_key(source), "about",
                     about, "works", why ? "no" : "yes", "in_jobs", "found", "problems", problems);
}

/* The patient is a fork of ours, so it has what we have at the same address. */
static bool can_read_memory(pid_t patient, struct error *why)
{
    static char original;
    char copy;
    struct iovec local = {&copy, 1}, remote = {&original, 1};
    if (process_vm_readv(patient, &local, 1, &remote, 1, 0) == 1)
        return true;
    py_denial_explain("", patient, errno, why);
    return false;
}

void doctor_examine_stacks(json_t *sources, pid_t patient)
{
    struct error why = {0};
    json_array_append_new(sources, describe(SOURCE_NATIVE, "--profile of compiled code",
                                            feed_native_probe(patient, &why) ? NULL : &why));
    json_t *python = describe(SOURCE_PYTHON, "--profile of CPython 3.10 to 3.14",
                              can_read_memory(patient, &why) ? NULL : &why);
    int64_t scope = 0;
    if (file_read_integer(&scope, "/proc/sys/kernel/yama/ptrace_scope") && scope == 1)
        json_array_append_new(json_object_get(python, "found"),
                              json_string("kernel.yama.ptrace_scope is 1, so they work under `run` "
                                          "and in notebooks, but not under `record`"));
    json_array_append_new(sources, python);
}
