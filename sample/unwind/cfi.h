// A file's call frame information, decoded by libdw and turned into rules. One thread at a time.
#pragma once
#include "base/image.h"
#include "sample/unwind/arch.h"

// Larger unwind sections are left unread.
#define MAX_CFI_SIZE (UINT64_C(256) << 20)

struct cfi;

// Reads .eh_frame and perhaps .debug_frame, hiding the rest of the DWARF from `image` for good.
// `image` must outlive the result.
struct cfi *cfi_load(struct image *image, const struct arch *arch, bool with_debug_frame);
void cfi_free(struct cfi *cfi);
// How many bytes were read.
size_t cfi_size(const struct cfi *cfi);

// False if nothing covers the address. `end` is where the rule stops holding. `general` may be
// NULL.
bool cfi_find(struct cfi *cfi, uint64_t address, struct rule *rule, struct general_rule *general,
	      uint64_t *end);

// The rule for a signal's return trampoline that has no CFI.
void cfi_signal_rule(const struct arch *arch, struct general_rule *general);
