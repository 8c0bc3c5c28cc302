/* How to leave frames that have no unwind rules on aarch64, as those of the vDSO and of the
 * linker's stubs. A call there leaves its return address in a register, and the record that the
 * frame pointer points at lies at the bottom of its frame. On other machines these functions return
 * false. */
#pragma once

#include "profile/native/cfi_expression.h"
#include "profile/native/modules.h"

/* Whether a signal's handler returns to `address`. */
bool aarch64_is_signal_return(const struct mapping *mapping, uint64_t address);
/* From there, to the registers that the kernel has saved. */
bool aarch64_step_to_interrupted(struct cfi_context *context);

/* The address in the link register, unless the innermost record has it too. */
bool aarch64_unsaved_return_address(const struct cfi_context *context, uint64_t *out);

/* For a frame whose stack pointer is only known to be at least that of `context`. */
bool aarch64_cfa_from_frame_pointer(const struct cfi_context *context, Dwarf_Frame *rules,
                                    uint64_t *out);
