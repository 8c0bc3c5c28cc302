#include "profile/native/demangle.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <string.h>

#include "base/alloc.h"

typedef char *demangler(const char *mangled, char *buffer, size_t *length, int *status);

static demangler *load_demangler(void)
{
    static bool has_tried;
    static demangler *function;
    if (!has_tried) {
        has_tried = true;
        void *library = dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_LOCAL);
        function = library ? (demangler *)dlsym(library, "__cxa_demangle") : NULL;
    }
    return function;
}

char *demangle_symbol(const char *symbol)
{
    char *name = alloc_format("%.*s", (int)strcspn(symbol, "@"), symbol);
    /* It takes types too, and would turn a C function `f` into `float`. */
    demangler *demangle = strncmp(name, "_Z", 2) == 0 ? load_demangler() : NULL;
    int status;
    char *plain = demangle ? demangle(name, NULL, NULL, &status) : NULL;
    if (!plain)
        return name;
    free(name);
    return plain;
}
