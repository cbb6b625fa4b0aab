#include "tests/support/random.h"
#include "tests/symbols/lookup.h"

#include "base/file.h"

#include <fcntl.h>

LOOKUP_SUITE(elf_names);

static void build_extents(void)
{
#ifndef __x86_64__
	cr_skip_test("the assembly is for x86-64");
#endif
	need_program("llvm-nm");
	shell_ok(
		"echo 'V1 {};' > versions && gcc -shared -Wl,--version-script=versions " SYMBOL_SOURCES
		"/extents.S -o full && strip full -o stripped && strip -x full -o no-locals");
}

Test(elf_names, respects_sizes)
{
	build_extents();
	struct code_file *file = lookup_code("full");
	uint64_t sized = lookup_offset("full", "sized"), outer = lookup_offset("full", "outer");
	assert_name(file, sized + 16, "");
	assert_name(file, sized, "sized");
	assert_name(file, sized + 15, "sized");
	assert_name(file, outer + 7, "outer");
	assert_name(file, outer + 8, "inner");
	assert_name(file, outer + 16, "outer");
	assert_name(file, 0, "");
	assert_name(file, UINT64_MAX, "");
}

Test(elf_names, extends_an_unsized_symbol_only_as_far_as_is_proven)
{
	build_extents();
	uint64_t with_entry = lookup_offset("full", "with_entry");
	uint64_t bare = lookup_offset("full", "bare");
	static const char *const paths[] = {"full", "stripped", "no-locals"};
	for (size_t i = 0; i < ARRAY_LEN(paths); i++) {
		struct code_file *file = lookup_code(paths[i]);
		assert_name(file, with_entry + 15, "with_entry");
		assert_name(file, with_entry + 16, "");
		assert_name(file, bare + 15, i ? "" : "bare");
		assert_name(file, bare + 16, "");
	}
}

Test(elf_names, picks_the_known_alias_with_or_without_a_symtab)
{
	build_extents();
	for (int stripped = 0; stripped < 2; stripped++) {
		struct code_file *file = lookup_code(stripped ? "stripped" : "full");
		assert_name(file, lookup_offset("full", "a"), "allocate");
		assert_name(file, lookup_offset("full", "idx"), "find_char");
		assert_name(file, lookup_offset("full", "old_version"), "versioned");
	}
}

Test(elf_names, follows_a_jump_in_the_vdso_to_a_body_of_its_own)
{
	build_extents();
	uint64_t body = lookup_offset("full", "second_jump") + 5;
	assert_name(lookup_code("stripped"), body, "");
	struct code_file *vdso = lookup_code("stripped");
	vdso->kind = CODE_VDSO;
	assert_name(vdso, body + 15, "only_jump");
	assert_name(vdso, body + 16, "");
}

static void check_stubs(const char *build)
{
	need_program("llvm-objdump");
	shell_ok("rm -f stubs && %s -O1 -fno-builtin -fPIC " SYMBOL_SOURCES "/stubs.c -o stubs",
		 build);
	struct code_file *file = lookup_code("stubs");
	static const char *const callees[] = {"abs", "rand", "toupper", "picked"};
	for (size_t i = strstr(build, "-static") ? 3 : 0; i < ARRAY_LEN(callees); i++) {
		const char *target =
			shell_ok(
				"llvm-objdump --no-show-raw-insn --disassemble-symbols=call_%s stubs | "
				"awk '$2 == \"callq\" || $2 == \"bl\" { print $3 }'",
				callees[i])
				.out;
		uint64_t stub = lookup_offset_of_address("stubs", strtoull(target, NULL, 16));
		AUTO_FREE char *expected = str_printf("%s@plt", callees[i]);
		for (uint64_t at = stub; at < stub + 6; at++)
			cr_assert_str_eq(lookup_name(file, at), expected, "%s: %s is named \"%s\"",
					 build, expected, lookup_name(file, at));
	}
}

Test(elf_names, names_plt_stubs_of_each_linker)
{
	need_program("ld.lld");
	need_program("ld.gold");
	need_program("mold");
	check_stubs("gcc -shared -fuse-ld=bfd");
	check_stubs("gcc -shared -fuse-ld=bfd -Wl,-z,now");
	check_stubs("gcc -static -fuse-ld=bfd -Wl,--defsym=main=call_rand");
	check_stubs("gcc -shared -fuse-ld=gold");
	check_stubs("gcc -shared -fuse-ld=lld");
	check_stubs("gcc -shared -fuse-ld=mold");
#ifdef __x86_64__
	check_stubs("gcc -shared -fuse-ld=bfd -fcf-protection -Wl,-z,ibtplt");
	check_stubs("gcc -shared -fuse-ld=lld -fcf-protection -Wl,-z,force-ibt");
#endif
}

Test(elf_names, names_plt_stubs_of_arm64)
{
	need_program("clang");
	need_program("ld.lld");
	need_program("mold");
#define FOR_ARM64 "clang --target=aarch64-linux-gnu -shared -nostdlib "
	check_stubs(FOR_ARM64 "-fuse-ld=lld");
	check_stubs(FOR_ARM64 "-fuse-ld=lld -Wl,-z,force-bti,-z,pac-plt");
	check_stubs(FOR_ARM64 "-fuse-ld=mold");
}

Test(elf_names, names_stripped_go)
{
	need_program("go");
	need_program("llvm-nm");
	static const char *const modes[] = {"", "-buildmode=pie",
					    "-buildmode=pie -ldflags=-linkmode=external"};
	for (size_t i = 0; i < ARRAY_LEN(modes); i++) {
		shell_ok("go build %s -o full " SYMBOL_SOURCES "/spin.go && strip full -o app",
			 modes[i]);
		struct code_file *file = lookup_code("app");
		assert_name(file, lookup_offset("full", "main.(*wheel).spin") + 4,
			    "main.(*wheel).spin");
		assert_name(file, lookup_offset("full", "runtime.mallocgc"), "runtime.mallocgc");
		assert_name(file, lookup_offset("full", "runtime.rodata"), "");
	}
}

// Such a table stays on disk, where it can change.
Test(elf_names, reads_names_from_a_large_string_table)
{
	need_program("llvm-nm");
	shell_ok("for i in $(seq 400); do printf 'void f%%01000d(void) {}\\n' $i; done > many.c && "
		 "gcc -shared many.c -o many");
	struct code_file *file = lookup_code("many");
	uint64_t offsets[3];
	const char *names[3];
	for (int i = 0; i < 3; i++) {
		names[i] = until_test_end(str_printf("f%01000d", 100 * i + 1));
		offsets[i] = lookup_offset("many", names[i]);
	}
	assert_name(file, offsets[0], names[0]);
	shell_ok("mv many moved");
	assert_name(file, offsets[1], names[1]);
	shell_ok("tr f g < moved > other && cat other > moved");
	assert_name(file, offsets[2], "");
	assert_name(file, offsets[0], names[0]);
}

Test(elf_names, gives_no_name_from_a_file_rewritten_in_place)
{
	uint64_t hidden = lookup_build_split("");
	struct code_file *unread = lookup_code("full"), *read = lookup_code("full");
	assert_name(read, hidden, "hidden");
	shell_ok("sed s/hidden/rotten/ full > other && cat other > full");
	assert_name(unread, hidden, "");
	assert_name(read, hidden, "hidden");
}

Test(elf_names, survives_truncation_while_open)
{
	uint64_t hidden = lookup_build_split("");
	struct code_file *file = lookup_code("full");
	struct source_file *source = lookup_source("full", lookup_identity("full"), NULL);
	struct source_file *loaded = lookup_source("full", lookup_identity("full"), NULL);
	cr_assert(source_file_has_lines(loaded));
	cr_assert(!truncate("full", 100));

	const struct source_place *places;
	assert_name(file, hidden, "");
	cr_assert_str_empty(lookup_source_name(source, hidden));
	cr_assert_eq(source_file_places(source, hidden, &places), 0);
	cr_assert_eq(source_file_status(source), SOURCE_CHANGED);
	cr_assert_gt(source_file_places(loaded, hidden, &places), 0);
}

static size_t ask_everything(struct namer *namer, struct code_file *file, uint64_t around)
{
	struct file_identity identity = lookup_identity(file->path);
	AUTO(source_file) *source =
		source_file_open(&(struct source_search){}, file->path, &identity);
	size_t answers = 0;
	for (uint64_t offset = around - 400; offset < around + 200; offset += 5) {
		struct function_name name;
		const struct source_place *places;
		answers += namer->name(namer->context, file, offset, 0, &name) && *name.symbol;
		answers += source_file_places(source, offset, &places);
	}
	namer->forget(namer->context, file);
	return answers;
}

Test(elf_names, survives_corrupt_files)
{
	uint64_t hidden = lookup_build_split("-Wl,-z,noseparate-code"), seed = 1;
	AUTO_BUFFER original = {};
	cr_assert(!failed(file_read("full", 1 << 20, &original)));
	AUTO(namer) *namer = namer_new(NULL);
	size_t answered = 0, rounds = 400;
	for (size_t round = 0; round < rounds; round++) {
		AUTO_FREE char *bytes = mem_copy(original.items, original.len);
		for (int i = 0; i < 40; i++)
			bytes[random_below(&seed, original.len)] = (char)random_next(&seed);
		size_t size = round % 8 ? original.len : random_below(&seed, original.len);
		AUTO_CLOSE int fd = open("corrupt", O_WRONLY | O_CREAT | O_TRUNC, 0600);
		cr_assert(file_write_all(fd, bytes, size));
		answered += ask_everything(namer, lookup_code("corrupt"), hidden) > 0;
	}
	cr_assert_gt(answered, rounds / 4, "the damage is too heavy to test anything");
}
