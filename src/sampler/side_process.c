#include "sampler/side_process.h"

#include <errno.h>
#include <string.h>
#include <sys/prctl.h>

void side_process_rename(const char *name)
{
    prctl(PR_SET_NAME, name);
    size_t room = strlen(program_invocation_name);
    memset(program_invocation_name, 0, room);
    memcpy(program_invocation_name, name, strnlen(name, room));
}
