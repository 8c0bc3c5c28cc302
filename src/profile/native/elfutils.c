#include "profile/native/elfutils.h"

#include <dlfcn.h>
#include <stddef.h>
#include <string.h>

#include "base/alloc.h"

#define REMEDY "install elfutils' libraries (libdw1 or elfutils-libs)"

struct elfutils elfutils;

static const struct {
    const char *name;
    size_t offset;
} functions[] = {
#define X(name) {#name, offsetof(struct elfutils, name)},
    ELFUTILS_FUNCTIONS(X)
#undef X
};

bool elfutils_load(const char *library_name, struct error *why)
{
    /* libdw depends on libelf, so one handle finds the functions of both. */
    void *library = dlopen(library_name, RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        error_set(why, "native stacks need libdw: %s", dlerror());
        return error_advise(why, REMEDY);
    }
    struct elfutils loaded;
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        void *function = dlsym(library, functions[i].name);
        if (!function) {
            dlclose(library);
            error_set(why, "%s lacks %s", library_name, functions[i].name);
            return error_advise(why, REMEDY);
        }
        memcpy((char *)&loaded + functions[i].offset, &function, sizeof function);
    }
    elfutils = loaded;
    elfutils.elf_version(EV_CURRENT);
    return true;
}
