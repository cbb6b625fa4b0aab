#include "sample/unwind/x86_64/decode.h"

#define RSP 4
#define RBP 5
#define NO_REGISTER 16
#define RIP 17
#define LONGEST 15

#define REX_B 1
#define REX_X 2
#define REX_R 4
#define REX_W 8

// What follows each opcode, sixteen to a line:
//   .  nothing        b  8 bits       w  16 bits      d  32 bits     z  16 or 32 bits
//   v  up to 64 bits  o  an address   p  is a prefix  x  invalid, or a trap
//   m  ModRM, which its register field may be written through (r) or its other operand (s)
//   B, Z  ModRM and then b or z
static const char one_byte_forms[] = "ssrrbzxxssrrbzxx"
				     "ssrrbzxxssrrbzxx"
				     "ssrrbzpxssrrbzpx"
				     "ssrrbzpxmmmmbzpx"
				     "pppppppppppppppp"
				     "................"
				     "xxxrppppzZbB...."
				     "bbbbbbbbbbbbbbbb"
				     "BZxBmmssssrrsrms"
				     "..........x....."
				     "oooo....bz......"
				     "bbbbbbbbvvvvvvvv"
				     "BBw.xxBZx.xxxbxx"
				     "ssssxxx.mmmmmmmm"
				     "bbbbbbbbddxb...."
				     "pxppx.mm......mm";

static const char two_byte_forms[] = "mmmmx.xx..xxxmxx"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmxxxxmmmmmmmm"
				     "......xxxxxxxxxx"
				     "rrrrrrrrrrrrrrrr"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmm"
				     "BBBBmmm.mmmmmmmm"
				     "dddddddddddddddd"
				     "mmmmmmmmmmmmmmmm"
				     "xx.mBsxxxxxsBsmr"
				     "ssmsmmrrrxBsrrrr"
				     "ssBmBBBm........"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmx";

struct fields {
	uint8_t rex, map, opcode;
	bool narrow, short_address;
	char form;
	uint8_t reg;	// ModRM's register field.
	uint8_t direct; // Its other operand, if that is a register,
	uint8_t base;	// or if it is memory at a register plus `displacement`.
	int64_t displacement, immediate;
};

static int64_t read_signed(struct cursor *cursor, size_t size)
{
	// Fixed sizes, as a copy of any other is a call.
	switch (size) {
	case 0:
		return 0;
	case 1:
		return (int8_t)cursor_u8(cursor);
	case 2:
		return (int16_t)cursor_u16(cursor);
	case 4:
		return (int32_t)cursor_u32(cursor);
	default:
		return (int64_t)cursor_u64(cursor);
	}
}

// Reads a VEX or EVEX prefix, whose first byte has been taken.
static void read_vector_prefix(struct cursor *cursor, uint8_t first, struct fields *fields)
{
	uint8_t second = cursor_u8(cursor);
	fields->map = first == 0xc5 ? 1 : second & 7;
	fields->rex = (uint8_t)~second >> 5 & (first == 0xc5 ? REX_R : 7);
	cursor_take(cursor, first == 0xc5 ? 0 : first == 0xc4 ? 1 : 2);
}

static void read_opcode(struct cursor *cursor, struct fields *fields)
{
	uint8_t byte;
	while (one_byte_forms[byte = cursor_u8(cursor)] == 'p') {
		fields->rex = byte >> 4 == 4 ? byte : 0;
		fields->narrow |= byte == 0x66;
		fields->short_address |= byte == 0x67;
	}
	if (byte == 0xc4 || byte == 0xc5 || byte == 0x62) {
		read_vector_prefix(cursor, byte, fields);
		byte = cursor_u8(cursor);
	} else if (byte == 0x0f) {
		byte = cursor_u8(cursor);
		fields->map = byte == 0x38 ? 2 : byte == 0x3a ? 3 : 1;
		if (fields->map > 1)
			byte = cursor_u8(cursor);
	}
	fields->opcode = byte;
	if (fields->map < 2)
		fields->form = (fields->map ? two_byte_forms : one_byte_forms)[byte];
	else if (fields->map == 3)
		fields->form = 'B';
	else // The last row has the instructions on general registers.
		fields->form = byte >= 0xf0 ? 'r' : 'm';
}

static bool has_modrm(char form)
{
	return form == 'm' || form == 'r' || form == 's' || form == 'B' || form == 'Z';
}

static void read_modrm(struct cursor *cursor, struct fields *fields)
{
	uint8_t modrm = cursor_u8(cursor), mode = modrm >> 6, low = modrm & 7;
	uint8_t high = fields->rex & REX_B ? 8 : 0;
	fields->reg = (modrm >> 3 & 7) | (fields->rex & REX_R ? 8 : 0);
	if (mode == 3) {
		fields->direct = low | high;
		return;
	}
	bool has_sib = low == RSP, indexed = false;
	if (has_sib) {
		uint8_t sib = cursor_u8(cursor);
		indexed = (sib >> 3 & 7) != RSP || fields->rex & REX_X;
		low = sib & 7;
	}
	bool absolute = !mode && low == RBP;
	if (!indexed)
		fields->base = !absolute ? low | high : has_sib ? NO_REGISTER : RIP;
	fields->displacement = read_signed(cursor, absolute || mode == 2 ? 4 : mode);
}

static size_t immediate_size(const struct fields *fields)
{
	size_t full = fields->narrow && !(fields->rex & REX_W) ? 2 : 4;
	if (!fields->map && (fields->opcode & 0xfe) == 0xf6 && (fields->reg & 7) < 2)
		return fields->opcode & 1 ? full : 1; // test
	switch (fields->form) {
	case 'b':
	case 'B':
		return 1;
	case 'w':
		return 2;
	case 'd':
		return 4;
	case 'z':
	case 'Z':
		return full;
	case 'v':
		return fields->rex & REX_W ? 8 : full;
	case 'o':
		return fields->short_address ? 4 : 8;
	default:
		return 0;
	}
}

#define ACTION(name, by) ((struct x86_instruction){.action = (name), .amount = (by)})

static struct x86_instruction writes(uint8_t reg)
{
	return ACTION(reg == RSP ? X86_CHANGE_SP : reg == RBP ? X86_CHANGE_FP : X86_OTHER, 0);
}

// Without a REX prefix, byte registers 4 and 5 are parts of rax and rcx.
static struct x86_instruction writes_sized(const struct fields *fields, uint8_t reg)
{
	bool is_byte = !fields->map && !(fields->opcode & 1);
	return writes(is_byte && !fields->rex ? NO_REGISTER : reg);
}

// mov or lea into `target`, of `source` plus `amount`.
static struct x86_instruction copies(uint8_t target, uint8_t source, int64_t amount)
{
	if (target == RSP && (source == RSP || source == RBP))
		return ACTION(source == RSP ? X86_ADD_SP : X86_SP_FROM_FP, amount);
	if (target == RBP && (source == RSP || source == RBP))
		return ACTION(source == RSP ? X86_FP_FROM_SP : X86_ADD_FP, amount);
	return writes(target);
}

static struct x86_instruction classify_arithmetic(const struct fields *fields)
{
	enum {
		ADD = 0,
		SUB = 5,
		CMP = 7
	};
	uint8_t operation = fields->reg & 7;
	if (fields->rex & REX_W && (operation == ADD || operation == SUB))
		return copies(fields->direct, fields->direct,
			      operation == ADD ? fields->immediate : -fields->immediate);
	return writes_sized(fields, operation == CMP ? NO_REGISTER : fields->direct);
}

static struct x86_instruction classify_ff(const struct fields *fields)
{
	switch (fields->reg & 7) {
	case 0:
	case 1:
		return writes(fields->direct);
	case 2:
		return ACTION(X86_CALL, 0);
	case 4:
		return ACTION(fields->base == RIP ? X86_JUMP_IMPORTED : X86_JUMP_INDIRECT, 0);
	case 6:
		return ACTION(X86_ADD_SP, -8);
	default:
		return ACTION(X86_INVALID, 0);
	}
}

static struct x86_instruction classify_by_form(const struct fields *fields)
{
	return writes_sized(fields, fields->form == 'r'	  ? fields->reg
				    : fields->form == 's' ? fields->direct
							  : NO_REGISTER);
}

static struct x86_instruction classify_one_byte(const struct fields *fields)
{
	uint8_t named = (fields->opcode & 7) | (fields->rex & REX_B ? 8 : 0);
	bool spills_fp = fields->reg == RBP && fields->base == RSP;
	switch (fields->opcode) {
	case 0x50 ... 0x57:
		return ACTION(named == RBP ? X86_PUSH_FP : X86_ADD_SP, -8);
	case 0x58 ... 0x5f:
		return named == RSP ? writes(RSP)
				    : ACTION(named == RBP ? X86_POP_FP : X86_ADD_SP, 8);
	case 0x68:
	case 0x6a:
	case 0x9c:
		return ACTION(X86_ADD_SP, -8);
	case 0x8f:
	case 0x9d:
		return ACTION(X86_ADD_SP, 8);
	case 0x70 ... 0x7f:
	case 0xe0 ... 0xe3:
		return ACTION(X86_BRANCH, fields->immediate);
	case 0x80 ... 0x83:
		return classify_arithmetic(fields);
	case 0x89:
		return spills_fp ? ACTION(X86_STORE_FP, fields->displacement)
				 : copies(fields->direct, fields->reg, 0);
	case 0x8b:
		if (fields->reg == RBP && fields->base == RBP && !fields->displacement)
			return ACTION(X86_UNLINK_FP, 0);
		return spills_fp ? ACTION(X86_LOAD_FP, fields->displacement)
				 : copies(fields->reg, fields->direct, 0);
	case 0x8d:
		return copies(fields->reg, fields->base, fields->displacement);
	case 0xb8 ... 0xbf:
		return writes(named);
	case 0xc1:
	case 0xc7:
		return writes(fields->direct);
	case 0xc2:
	case 0xc3:
		return ACTION(X86_RETURN, 0);
	case 0xc9:
		return ACTION(X86_LEAVE, 0);
	case 0xe8:
		return ACTION(X86_CALL, fields->immediate);
	case 0xe9:
	case 0xeb:
		return ACTION(X86_JUMP, fields->immediate);
	case 0xff:
		return classify_ff(fields);
	default:
		return classify_by_form(fields);
	}
}

struct x86_instruction x86_decode(struct code *code, uint64_t position)
{
	struct cursor cursor = code_at(code, position);
	size_t room = MIN(cursor_left(&cursor), LONGEST);
	cursor = cursor_split(&cursor, room);

	struct fields fields = {.direct = NO_REGISTER, .base = NO_REGISTER};
	read_opcode(&cursor, &fields);
	if (has_modrm(fields.form))
		read_modrm(&cursor, &fields);
	fields.immediate = read_signed(&cursor, immediate_size(&fields));
	if (cursor.failed || fields.form == 'x')
		return ACTION(X86_INVALID, 0);

	struct x86_instruction instruction = !fields.map ? classify_one_byte(&fields)
					     : fields.form == 'd'
						     ? ACTION(X86_BRANCH, fields.immediate)
						     : classify_by_form(&fields);
	instruction.length = (uint8_t)(room - cursor_left(&cursor));
	return instruction;
}
