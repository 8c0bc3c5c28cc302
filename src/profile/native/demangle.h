/* Turns a symbol into the name that its author wrote. */
#pragma once

/* Drops a symbol version. C++ names stay mangled without libstdc++. The caller frees the result. */
char *demangle_symbol(const char *symbol);
