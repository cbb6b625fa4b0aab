#include "report/symbols/demangle.h"

#include "base/text.h"

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>
#include <setjmp.h>

// The demangler's stack grows with the symbol, and back references can double its output again
// and again.
#define MAX_MANGLED 8192
#define MAX_DEMANGLED 65536

struct output {
	struct buffer text;
	jmp_buf too_long;
};

static void add_piece(const char *piece, size_t size, void *context)
{
	struct output *output = context;
	if (output->text.len + size > MAX_DEMANGLED)
		longjmp(output->too_long, 1);
	buffer_add(&output->text, piece, size);
}

static bool run_demanglers(const char *mangled, bool with_parameters, struct output *output)
{
	if (setjmp(output->too_long))
		return false;
	// Rust first: its older scheme is also valid C++.
	if (rust_demangle_callback(mangled, 0, add_piece, output))
		return true;
	output->text.len = 0;
	int options = DMGL_NO_RECURSE_LIMIT | (with_parameters ? DMGL_PARAMS | DMGL_ANSI : 0);
	return cplus_demangle_v3_callback(mangled, options, add_piece, output);
}

// Where what compilers and linkers append begins.
static const char *find_suffix(const char *symbol)
{
	// Rust's older scheme has dots of its own, before the hash that ends it.
	const char *at = symbol;
	for (const char *hash = symbol; (hash = strstr(hash, "17h")); hash++) {
		if (strspn(hash + 3, "0123456789abcdef") == 16 && hash[19] == 'E')
			at = hash;
	}
	at += strcspn(at, ".@");
	while (starts_with(at, "._")) // One of gcc's unnamed types.
		at += 1 + strcspn(at + 1, ".@");
	return at;
}

char *demangle(const char *symbol, bool with_parameters)
{
	if ((!starts_with(symbol, "_Z") && !starts_with(symbol, "_R")) ||
	    strnlen(symbol, MAX_MANGLED) == MAX_MANGLED)
		return NULL;
	const char *suffix = find_suffix(symbol);
	AUTO_FREE char *mangled = str_copy_n(symbol, (size_t)(suffix - symbol));
	struct output output = {};
	if (!run_demanglers(mangled, with_parameters, &output)) {
		buffer_free(&output.text);
		return NULL;
	}
	// ThinLTO's number differs from build to build, and would keep them from being compared.
	if (starts_with(suffix, ".llvm."))
		suffix += 6 + strspn(suffix + 6, "0123456789");
	buffer_add_text(&output.text, suffix);
	return buffer_string(&output.text);
}
