#include "profile/native/kernel_symbols.h"

#include <string.h>

#include "base/file.h"
#include "base/number.h"

/* The list has no sizes. Code this far past a symbol was loaded after the list was read. */
#define MAX_FUNCTION_BYTES (64 * KIB)

void kernel_symbols_read(struct kernel_symbols *out, const char *root)
{
    if (!file_read(&out->text, "%s/proc/kallsyms", root))
        return;
    for (struct text rest = buffer_text(&out->text), line; text_split(&rest, '\n', &line);) {
        uint64_t address = strtoull(text_word(&line).start, NULL, 16);
        struct text type = text_word(&line), name = text_word(&line);
        if (!address || !name.length || !strchr("tTwW", *type.start))
            continue;
        out->text.bytes[name.start + name.length - out->text.bytes] = '\0';
        if (text_equals(name, "_stext"))
            out->base = address;
        *ARRAY_ADD(out->functions) =
            (struct span){address, address + MAX_FUNCTION_BYTES, .name = name.start};
    }
    spans_sort(&out->functions);
}

struct frame kernel_symbols_frame(const struct kernel_symbols *symbols, uint64_t address)
{
    const struct span *function = spans_find(&symbols->functions, address);
    return (struct frame){
        .function = function ? function->name : "",
        .file = "",
        .module = "[kernel]",
        .offset = function && symbols->base ? function->start - symbols->base : 0,
    };
}

void kernel_symbols_free(struct kernel_symbols *symbols)
{
    buffer_free(&symbols->text);
    free(symbols->functions.items);
}
