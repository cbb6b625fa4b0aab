#include "sample/unwind/frame.h"

#include <dwarf.h>

// False if the operation does not take two numbers to one.
static bool combine(uint8_t atom, uint64_t a, uint64_t b, uint64_t *ret)
{
	switch (atom) {
	case DW_OP_plus:
		return *ret = a + b, true;
	case DW_OP_minus:
		return *ret = a - b, true;
	case DW_OP_mul:
		return *ret = a * b, true;
	case DW_OP_and:
		return *ret = a & b, true;
	case DW_OP_or:
		return *ret = a | b, true;
	case DW_OP_xor:
		return *ret = a ^ b, true;
	case DW_OP_shl:
		return *ret = b < 64 ? a << b : 0, true;
	case DW_OP_shr:
		return *ret = b < 64 ? a >> b : 0, true;
	case DW_OP_eq:
		return *ret = a == b, true;
	case DW_OP_ne:
		return *ret = a != b, true;
	case DW_OP_lt:
		return *ret = (int64_t)a < (int64_t)b, true;
	case DW_OP_le:
		return *ret = (int64_t)a <= (int64_t)b, true;
	case DW_OP_gt:
		return *ret = (int64_t)a > (int64_t)b, true;
	case DW_OP_ge:
		return *ret = (int64_t)a >= (int64_t)b, true;
	default:
		return false;
	}
}

// An operation pushes at most one number, so this cannot fill up.
struct operands {
	size_t depth;
	uint64_t values[MAX_OPERATIONS];
};

static enum evaluation push(struct operands *operands, uint64_t value)
{
	operands->values[operands->depth++] = value;
	return EVALUATED;
}

static enum evaluation consume(const struct expression_inputs *inputs, const struct operation *op,
			       struct operands *operands)
{
	uint64_t *top = &operands->values[operands->depth - 1];
	switch (op->atom) {
	case DW_OP_deref:
		return stack_read(inputs->copy, *top, top) ? EVALUATED : NEEDS_MEMORY;
	case DW_OP_plus_uconst:
		*top += op->number;
		return EVALUATED;
	case DW_OP_neg:
		*top = -*top;
		return EVALUATED;
	case DW_OP_not:
		*top = ~*top;
		return EVALUATED;
	case DW_OP_dup:
		return push(operands, *top);
	case DW_OP_drop:
		operands->depth--;
		return EVALUATED;
	default:
		if (--operands->depth && combine(op->atom, top[-1], *top, &top[-1]))
			return EVALUATED;
		return UNSUPPORTED;
	}
}

static enum evaluation apply(const struct expression_inputs *inputs, const struct operation *op,
			     struct operands *operands)
{
	switch (op->atom) {
	case DW_OP_call_frame_cfa:
		return push(operands, inputs->cfa);
	case DW_OP_bregx:
		if (!register_known(inputs->registers, op->reg))
			return NEEDS_REGISTER;
		return push(operands, inputs->registers->values[op->reg] + op->number);
	case DW_OP_lit0 ... DW_OP_lit31:
		return push(operands, (uint64_t)op->atom - DW_OP_lit0);
	case DW_OP_const1u ... DW_OP_consts:
		return push(operands, op->number);
	case DW_OP_nop:
		return EVALUATED;
	default:
		return operands->depth ? consume(inputs, op, operands) : UNSUPPORTED;
	}
}

enum evaluation expression_evaluate(const struct expression_inputs *inputs,
				    struct expression expression, uint64_t *ret)
{
	struct operands operands;
	operands.depth = 0;
	enum evaluation result = EVALUATED;
	for (size_t i = 0; i < expression.length && result == EVALUATED; i++)
		result = apply(inputs, &inputs->rule->operations[expression.start + i], &operands);
	if (!operands.depth)
		return result == EVALUATED ? UNSUPPORTED : result;
	*ret = operands.values[operands.depth - 1];
	return result;
}
