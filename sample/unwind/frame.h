// A frame's registers and the copy of the stack, and DWARF expressions over the two.
#pragma once
#include "sample/unwind/rule.h"

#include <string.h>

struct registers {
	uint64_t known; // A bit for each.
	uint64_t values[MAX_REGISTERS];
};

static inline bool register_known(const struct registers *registers, unsigned reg)
{
	return registers->known >> reg & 1;
}

static inline void register_set(struct registers *registers, unsigned reg, uint64_t value)
{
	registers->known |= UINT64_C(1) << reg;
	registers->values[reg] = value;
}

struct stack_copy {
	const uint8_t *bytes;
	uint64_t start, size;
};

static inline bool stack_read(const struct stack_copy *copy, uint64_t address, uint64_t *ret)
{
	uint64_t at = address - copy->start;
	if (at >= copy->size || copy->size - at < sizeof(*ret))
		return false;
	memcpy(ret, copy->bytes + at, sizeof(*ret));
	return true;
}

PREFETCHER void stack_prefetch(const struct stack_copy *copy, uint64_t address)
{
	if (address - copy->start < copy->size)
		__builtin_prefetch(copy->bytes + (address - copy->start));
}

enum evaluation {
	EVALUATED,
	NEEDS_REGISTER,
	NEEDS_MEMORY, // The result is the address.
	UNSUPPORTED,
};

struct expression_inputs {
	const struct general_rule *rule;
	const struct registers *registers;
	const struct stack_copy *copy;
	uint64_t cfa;
};

// Does not read what an expression that `is_address` points at.
enum evaluation expression_evaluate(const struct expression_inputs *inputs,
				    struct expression expression, uint64_t *ret);
