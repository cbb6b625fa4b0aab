// Unwinds arbitrary registers, stack bytes and kernel chains through the C library's real CFI and
// through JIT code made of the same bytes.
#include "sample/unwind/unwind.h"

#include "base/clock.h"
#include "base/cursor.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <gnu/libc-version.h>
#include <sys/stat.h>

#define LIBRARY_START UINT64_C(0x10000000)
#define STACK_START UINT64_C(0x7ff000000)
#define REGISTERS 33
#define MOST_WORDS 1024

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static uint8_t jit_code[4096];
static struct code_file library = {.kind = CODE_ELF, .serial = 1};
static struct code_file jit = {.kind = CODE_JIT, .serial = 1, .fd = -1};
static struct code_range ranges[2];
static struct unwinder *unwinder;

static void set_up(void)
{
	Dl_info found;
	struct stat status;
	if (!dladdr(gnu_get_libc_version(), &found) ||
	    (library.fd = open(found.dli_fname, O_RDONLY)) < 0 || fstat(library.fd, &status))
		abort();
	library.path = str_copy(found.dli_fname);
	library.fd_size = (uint64_t)status.st_size;
	library.fd_modified_ns = timespec_ns(status.st_mtim);
	ranges[0] = (struct code_range){LIBRARY_START, LIBRARY_START + library.fd_size, 0, &library,
					unwind_table_new(&library)};
	uint64_t start = (uintptr_t)jit_code;
	ranges[1] = (struct code_range){start, start + sizeof(jit_code), start, &jit, NULL};
	unwinder = unwinder_new(NULL);
}

static const struct code_range *locate(void *context, uint64_t address)
{
	(void)context;
	for (size_t i = 0; i < ARRAY_LEN(ranges); i++) {
		if (address >= ranges[i].start && address < ranges[i].end)
			return &ranges[i];
	}
	return NULL;
}

// Random words would hardly ever point anywhere.
static uint64_t read_word(struct cursor *input)
{
	switch (cursor_u8(input) % 4) {
	case 0:
		return LIBRARY_START + cursor_uint(input, 3) % library.fd_size;
	case 1:
		return STACK_START + 8 * (uint64_t)cursor_u8(input);
	case 2:
		return ranges[1].start + cursor_u8(input);
	default:
		return cursor_u64(input);
	}
}

static uint64_t *read_words(struct cursor *input, size_t count)
{
	uint64_t *words = mem_alloc(count, sizeof(*words));
	for (size_t i = 0; i < count; i++)
		words[i] = read_word(input);
	return words;
}

static void check_frames(const struct raw_frame *frames, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const struct code_range *range = &ranges[frames[i].file == &jit];
		if (frames[i].file != range->file ||
		    frames[i].offset - range->offset >= range->end - range->start)
			abort();
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!unwinder)
		set_up();
	struct cursor input = cursor_over(data, size);
	uint8_t flags = cursor_u8(&input);
	size_t most = cursor_u8(&input), chain_length = cursor_u8(&input) % 16;
	size_t code_size = cursor_u8(&input);
	const void *code = cursor_take(&input, code_size);
	if (!code)
		return 0;
	memset(jit_code, 0, sizeof(jit_code));
	memcpy(jit_code, code, code_size);
	jit.serial++;

	uint64_t mask = flags & 1 ? cursor_u64(&input) : UINT64_MAX;
	AUTO_FREE uint64_t *registers = read_words(&input, REGISTERS);
	AUTO_FREE uint64_t *chain = read_words(&input, chain_length);
	size_t words = MIN(cursor_left(&input) / 3, MOST_WORDS);
	AUTO_FREE uint64_t *bytes = read_words(&input, words);
	struct user_stack stack = {
		.machine = flags & 2 ? EM_AARCH64 : EM_X86_64,
		.abi = flags >> 6,
		.register_mask = mask & ((UINT64_C(1) << REGISTERS) - 1),
		.registers = registers,
		.bytes = (const uint8_t *)bytes,
		.size = words * 8,
		.size_asked = 64 * 8,
		.chain = chain,
		.chain_length = chain_length,
		.chain_at_limit = flags & 4,
		.chain_of_calls = flags & 8,
		.pid = getpid(),
		.locate = locate,
	};
	AUTO_FREE struct raw_frame *frames = mem_alloc(most, sizeof(*frames));
	size_t count;
	enum stack_end end =
		(flags & 16 ? unwind_chain : unwind_stack)(unwinder, &stack, frames, most, &count);
	if (end >= STACK_ENDS || count > most)
		abort();
	check_frames(frames, count);
	return 0;
}
