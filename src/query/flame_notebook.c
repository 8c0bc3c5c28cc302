#include "query/flame_notebook.h"

#include <ctype.h>
#include <string.h>

#include "base/alloc.h"

/* ipykernel names a cell /tmp/ipykernel_PID/HASH.py, and IPython <ipython-input-N-HASH>. */
static bool is_cell(const char *file)
{
    const char *folder = strstr(file, "/ipykernel_");
    return strstr(file, "<ipython-input-") == file ||
           (folder && isdigit((unsigned char)folder[strlen("/ipykernel_")]));
}

enum frame_owner flame_notebook_owner(const char *function, const char *file)
{
    static const char *const kernel_files[] = {"/ipykernel/",
                                               "/IPython/",
                                               "/jobvitals/collectors/",
                                               "/jobvitals/iopub_relay.py",
                                               "/jobvitals/widgets.py",
                                               "/zmq/utils/garbage.py"};
    if (is_cell(file))
        return FRAME_OF_CELL;
    /* ipykernel wraps the user's threads in this one. */
    if (strstr(function, "run_closure"))
        return FRAME_OF_LIBRARY;
    for (size_t i = 0; i < COUNT_OF(kernel_files); i++)
        if (strstr(file, kernel_files[i]))
            return FRAME_OF_KERNEL;
    return FRAME_OF_LIBRARY;
}

/* R's frames have no files. IRkernel runs each of a cell's expressions through withVisible. */
enum frame_owner flame_notebook_r_owner(const char *function)
{
    return strcmp(function, "IRkernel::main") == 0 ? FRAME_OF_KERNEL
           : strcmp(function, "withVisible") == 0  ? FRAME_OF_CELL
                                                   : FRAME_OF_LIBRARY;
}
