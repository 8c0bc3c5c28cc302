#include "base/installation.h"

#include <libgen.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/file.h"

char *installation_path(const char *name)
{
    char *own = realpath("/proc/self/exe", NULL);
    char *path = own ? alloc_format("%s/%s", dirname(own), name) : NULL;
    free(own);
    return path;
}

char *installation_find_gnuplot(void)
{
    /* Ours comes first, since a node's own may lack cairo or fonts. Other builds must not look
     * there: their executables can be copied anywhere, such as to a folder in /tmp. */
#ifdef JOBVITALS_HAS_GNUPLOT
    char *path = installation_path("../lib/jobvitals/gnuplot/gnuplot");
    if (path && file_exists("%s", path))
        return path;
    free(path);
#endif
    return file_is_on_path("gnuplot") ? alloc_string("gnuplot") : NULL;
}
