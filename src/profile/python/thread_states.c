#include "profile/python/thread_states.h"

#define MAX_INTERPRETERS 1024

static bool add_states(struct py_memory *memory, const struct py_layout *layout,
                       uint64_t interpreter, py_thread_state_list *out)
{
    uint64_t address, owner;
    if (!py_memory_word(memory, interpreter + layout->interpreter.first_thread, &address))
        return false;
    while (address) {
        struct py_thread_state state = {.address = address};
        if (out->count == PY_MAX_THREAD_STATES ||
            !py_memory_word(memory, address + layout->thread.interpreter, &owner) ||
            owner != interpreter ||
            !py_memory_word(memory, address + layout->thread.pthread, &state.pthread) ||
            (layout->thread.native_id &&
             !py_memory_word(memory, address + layout->thread.native_id, &state.native_id)) ||
            !py_memory_word(memory, address + layout->thread.next, &address))
            return false;
        *ARRAY_ADD(*out) = state;
    }
    return true;
}

bool py_thread_states_read(struct py_memory *memory, const struct py_runtime *runtime,
                           py_thread_state_list *out)
{
    const struct py_layout *layout = &runtime->layout;
    uint64_t link = runtime->address + layout->first_interpreter, interpreter;
    out->count = 0;
    for (int i = 0; i <= MAX_INTERPRETERS && py_memory_word(memory, link, &interpreter); i++) {
        if (!interpreter)
            return true;
        if (!add_states(memory, layout, interpreter, out))
            return false;
        link = interpreter + layout->interpreter.next;
    }
    return false;
}
