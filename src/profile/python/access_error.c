#include "profile/python/access_error.h"

#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/file.h"

/* Nothing but a filter, or a kernel without the call, keeps a process from reading itself. */
static bool is_call_filtered(void)
{
    char original = 0, copy;
    struct iovec local = {&copy, 1}, remote = {&original, 1};
    return process_vm_readv(getpid(), &local, 1, &remote, 1, 0) < 0;
}

void py_explain_access_error(const char *root, pid_t pid, int cause, struct error *why)
{
    struct stat file = {0};
    int64_t user = geteuid(), scope = 0;
    file_read_keyed(&user, "Uid", "%s/proc/%d/status", root, pid);
    /* The kernel gives the files of a process that is not dumpable to root. */
    int fd = file_open("%s/proc/%d/status", root, pid);
    bool is_private = fd >= 0 && fstat(fd, &file) == 0 && file.st_uid != user;
    file_close(&fd);
    file_read_integer(&scope, "%s/proc/sys/kernel/yama/ptrace_scope", root);

    if (is_call_filtered()) {
        error_coded(why, REASON_NO_PERMISSION,
                    "a seccomp filter, or the kernel, refuses process_vm_readv");
        error_advise(why, "allow process_vm_readv in the seccomp profile; for Docker, add "
                          "--cap-add SYS_PTRACE");
    } else if (user != geteuid()) {
        error_coded(why, REASON_NO_PERMISSION, "it belongs to another user (%lld)",
                    (long long)user);
        error_advise(why, "run jobvitals as that user, or with CAP_SYS_PTRACE");
    } else if (is_private) {
        error_coded(why, REASON_NO_PERMISSION,
                    "it is not dumpable (PR_SET_DUMPABLE, a change of user, or file "
                    "capabilities)");
        error_advise(why, "leave the process dumpable, or run jobvitals with CAP_SYS_PTRACE");
    } else if (scope > 0) {
        error_coded(why, REASON_NO_PERMISSION, "kernel.yama.ptrace_scope is %lld",
                    (long long)scope);
        error_advise(why, scope == 1 ? "set kernel.yama.ptrace_scope=0, or have the process allow "
                                       "its reader with prctl(PR_SET_PTRACER)"
                          : scope == 2 ? "set kernel.yama.ptrace_scope=0, or run jobvitals with "
                                         "CAP_SYS_PTRACE"
                                       : "boot with kernel.yama.ptrace_scope=0; from 3 it cannot "
                                         "be lowered");
    } else {
        error_coded(why, REASON_NO_PERMISSION, "reading its memory is denied (%s)",
                    strerror(cause));
        error_advise(why, "leave the process dumpable, and allow ptrace access in the SELinux or "
                          "AppArmor policy");
    }
}
