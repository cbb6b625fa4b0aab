#include "tests/support/json.h"
#include "tests/symbols/lookup.h"

#include "base/text.h"
#include "report/symbols/elf_file.h"

#include <stdio.h>

#define MOST_ADDRESSES 2000

LOOKUP_SUITE(places);

static GElf_Shdr text_of(const char *path)
{
	AUTO(elf_file) *file = elf_file_open(path);
	GElf_Shdr text = {};
	cr_assert(file && image_section(file->image, ".text", &text));
	return text;
}

// Where DWARF has no mangled name, llvm-symbolizer leaves out the scopes that we add.
static bool is_same_name(const char *ours, const char *theirs)
{
	AUTO_FREE char *last_part = str_printf("::%s", theirs);
	return !strcmp(ours, theirs) || ends_with(ours, last_part);
}

static void compare_places(const struct source_place *places, size_t count, json_object *theirs)
{
	const char *address = json_text(theirs, "/Address");
	if (!count && json_number(theirs, "/Symbol/0/Line") == 0)
		return;
	cr_assert_eq(count, json_length(theirs, "/Symbol"), "%zu places at %s", count, address);
	for (size_t i = 0; i < count; i++) {
		json_object *frame = json_at(theirs, "/Symbol/%zu", i);
		const char *name = json_text(frame, "/FunctionName");
		cr_assert_eq(places[i].line, json_number(frame, "/Line"), "at %s", address);
		if (places[i].line)
			cr_assert_str_eq(places[i].path ?: "", json_text(frame, "/FileName"));
		cr_assert(i + 1 == count ? !places[i].inlined
					 : is_same_name(places[i].inlined, name),
			  "%s, not %s, at %s", places[i].inlined, name, address);
	}
}

// Compares what we find in `app` with what llvm-symbolizer finds in `reference`.
static void compare_with_llvm(const char *reference)
{
	need_program("llvm-symbolizer");
	GElf_Shdr text = text_of("app");
	uint64_t step = text.sh_size / MOST_ADDRESSES + 1;
	json_object *answers = shell_json(
		"llvm-symbolizer --no-demangle --output-style=JSON -e %s $(seq %lu %lu %lu)",
		reference, text.sh_addr, step, text.sh_addr + text.sh_size - 1);
	struct source_file *file = lookup_source("app", lookup_identity("app"), NULL);
	size_t deepest = 0;
	for (size_t i = 0; i < json_object_array_length(answers); i++) {
		const struct source_place *places = NULL;
		size_t count = source_file_places(file, text.sh_offset + i * step, &places);
		compare_places(places, count, json_at(answers, "/%zu", i));
		deepest = MAX(deepest, count);
	}
	cr_assert_geq(deepest, 3);
}

static void check_build(const char *compiler, const char *flags, const char *source)
{
	need_program(compiler);
	shell_ok("rm -f app *.dwo && %s -O2 -g %s " SYMBOL_SOURCES "/%s -o app", compiler, flags,
		 source);
	compare_with_llvm("app");
}

static const char *const dwarf_flavours[] = {
	"-gdwarf-3", "-gdwarf-4", "-gdwarf-5", "-gdwarf-5 -gdwarf64", "-no-pie -ffunction-sections",
};

Test(places, match_llvm_for_gcc)
{
	for (size_t i = 0; i < ARRAY_LEN(dwarf_flavours); i++)
		check_build("gcc", dwarf_flavours[i], "inlined.c");
	check_build("gcc", "-flto", "inlined.c");
	check_build("g++", "", "inlined.cpp");
}

Test(places, match_llvm_for_clang)
{
	need_program("ld.lld");
	for (size_t i = 0; i < ARRAY_LEN(dwarf_flavours); i++)
		check_build("clang", dwarf_flavours[i], "inlined.c");
	check_build("clang", "-flto=thin -fuse-ld=lld", "inlined.c");
	check_build("clang++", "", "inlined.cpp");
}

Test(places, match_llvm_for_rustc)
{
	need_program("rustc");
	shell_ok("rustc -O -g " SYMBOL_SOURCES "/inlined.rs -o app");
	compare_with_llvm("app");
}

static bool has_inlined(const char *name)
{
	GElf_Shdr text = text_of("app");
	struct source_file *file = lookup_source("app", lookup_identity("app"), NULL);
	cr_assert(source_file_has_lines(file));
	for (uint64_t offset = text.sh_offset; offset < text.sh_offset + text.sh_size; offset++) {
		const struct source_place *places;
		if (source_file_places(file, offset, &places) > 1 && !strcmp(places->inlined, name))
			return true;
	}
	return false;
}

Test(places, qualify_a_name_that_has_no_mangled_form)
{
	need_program("g++");
	shell_ok("g++ -O2 -g " SYMBOL_SOURCES "/inlined.cpp -o app");
	cr_assert(has_inlined("shapes::(anonymous namespace)::Square::area"));
}

Test(places, come_from_split_dwarf)
{
	need_program("clang");
	for (int variant = 0; variant < 4; variant++) {
		const char *compiler = variant % 2 ? "clang" : "gcc";
		shell_ok(
			"rm -f *.dwo; build() { %s -O2 -gdwarf-%d $2 -c " SYMBOL_SOURCES
			"/inlined.c && gcc inlined.o -o $1; }; build whole && build app -gsplit-dwarf",
			compiler, 4 + variant / 2);
		compare_with_llvm("whole");
		shell_ok("rm inlined.dwo && mkfifo inlined.dwo");
		cr_assert(!has_inlined("innermost"));
	}
}

Test(places, come_from_the_file_that_dwz_shares)
{
	need_program("dwz");
	shell_ok("gcc -O2 -g " SYMBOL_SOURCES
		 "/inlined.c -o whole && cp whole app && cp whole twin && "
		 "mkdir common && dwz -m common/shared -r app twin");
	compare_with_llvm("whole");
	// The same layout, with other names and another build id.
	shell_ok("sed s/innermost/INNERMOST/ common/shared > other && "
		 "objcopy -R .note.gnu.build-id other common/shared");
	cr_assert(has_inlined("[inlined]") && !has_inlined("INNERMOST"));
	shell_ok("rm common/shared && mkfifo common/shared");
	cr_assert(has_inlined("[inlined]"));
}

Test(places, ignore_the_lines_of_discarded_code)
{
	need_program("llvm-nm");
	shell_ok("gcc -O2 -g -ffunction-sections -Wl,--gc-sections " SYMBOL_SOURCES
		 "/discarded.c -o app");
	struct source_file *file = lookup_source("app", lookup_identity("app"), NULL);
	const struct source_place *places;
	uint64_t start = lookup_offset("app", "main");
	for (uint64_t offset = start + 8; offset < start + 256; offset++) {
		cr_assert_eq(source_file_places(file, offset, &places), 1);
		cr_assert_eq(places->line, 13);
	}
	cr_assert_eq(source_file_places(file, lookup_offset("app", "_start"), &places), 0);
}
