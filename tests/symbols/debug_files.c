#include "tests/symbols/lookup.h"

#include "report/symbols/advice.h"

#include <fcntl.h>

LOOKUP_SUITE(debug_files);

static struct source_file *open_app(const char *symfs)
{
	return lookup_source("app", lookup_identity("app"),
			     &(struct source_search){.symfs = symfs});
}

static void assert_found(uint64_t hidden, bool found)
{
	assert_name(lookup_code("app"), hidden, found ? "hidden" : "");
	cr_assert_eq(source_file_has_lines(open_app(NULL)), found);
}

Test(debug_files, are_not_needed_for_exported_functions)
{
	assert_found(lookup_build_split(""), false);
	assert_name(lookup_code("app"), lookup_offset("full", "exported"), "exported");
}

static void check_debug_link(const char *flags)
{
	uint64_t hidden = lookup_build_split(flags);
	shell_ok("objcopy --add-gnu-debuglink=app.debug app");
	assert_found(hidden, true);
	shell_ok("mkdir .debug && mv app.debug .debug && mkfifo app.debug");
	assert_found(hidden, true);
	shell_ok("gcc -O2 -g -rdynamic -Wl,--build-id %s -DEXTRA=1 " SYMBOL_SOURCES
		 "/stripped.c -o other && objcopy --only-keep-debug other .debug/app.debug",
		 flags);
	assert_found(hidden, false);
}

Test(debug_files, are_found_by_link_and_checked_by_build_id)
{
	check_debug_link("");
}

Test(debug_files, are_found_by_link_and_checked_by_checksum)
{
	check_debug_link("-Wl,--build-id=none");
}

Test(debug_files, are_found_by_build_id)
{
	uint64_t hidden = lookup_build_split("");
	const char *stem = lookup_build_id_stem("app");
	shell_ok("install -D app.debug root/usr/lib/debug/%s.debug", stem);
	cr_assert_str_eq(lookup_source_name(open_app("root"), hidden), "hidden");
	cr_assert(source_file_has_lines(open_app("root")));
	assert_found(hidden, false);
	shell_ok("install -D app.debug ~/.debug/%s/debug", stem);
	assert_found(hidden, true);
}

static const char *name_in_root(uint64_t offset)
{
	struct code_file *file = lookup_code("app");
	AUTO_CLOSE int root = open("root", O_PATH | O_CLOEXEC);
	file->root_fd = root;
	return lookup_name(file, offset);
}

Test(debug_files, follow_links_inside_a_container_and_never_out_of_it)
{
	uint64_t hidden = lookup_build_split("");
	const char *link = until_test_end(
		str_printf("root/usr/lib/debug/%s.debug", lookup_build_id_stem("app")));
	shell_ok("mkdir -p $(dirname %s) && ln -s $PWD/app.debug %s", link, link);
	cr_assert_str_empty(name_in_root(hidden));
	shell_ok("mkdir -p root/$PWD && mv app.debug root/$PWD");
	cr_assert_str_eq(name_in_root(hidden), "hidden");
	shell_ok("rm %s && mkfifo %s", link, link);
	cr_assert_str_empty(name_in_root(hidden));
}

Test(debug_files, are_found_in_a_chroot_that_is_seen_from_outside)
{
	uint64_t hidden = lookup_build_split("");
	shell_ok("objcopy --add-gnu-debuglink=app.debug app && install -D app root/bin/app && "
		 "install -D app.debug root/usr/lib/debug/bin/app.debug && rm app.debug");
	struct code_file *file = lookup_code("root/bin/app");
	AUTO_CLOSE int root = open("root", O_PATH | O_CLOEXEC);
	file->root_fd = root;
	cr_assert_str_eq(lookup_name(file, hidden), "hidden");
}

Test(debug_files, may_be_packed_into_the_binary)
{
	need_program("xz");
	uint64_t hidden = lookup_build_split("");
	shell_ok(
		"objcopy -S -K hidden app.debug mini && xz mini && head -c -40 mini.xz > cut.xz && "
		"objcopy --add-section .gnu_debugdata=cut.xz app damaged && "
		"objcopy --add-section .gnu_debugdata=mini.xz app");
	assert_name(lookup_code("app"), hidden, "hidden");
	assert_name(lookup_code("app"), lookup_offset("full", "exported"), "exported");
	assert_name(lookup_code("damaged"), hidden, "");
}

Test(debug_files, may_be_compressed)
{
	uint64_t hidden = lookup_build_split("");
	static const char *const methods[] = {"zlib", "zlib-gnu", "zstd"};
	for (size_t i = 0; i < ARRAY_LEN(methods); i++) {
		if (shell("objcopy --compress-debug-sections=%s full app", methods[i]).status)
			cr_skip_test("objcopy lacks %s", methods[i]);
		const struct source_place *places;
		size_t count = source_file_places(open_app(NULL), hidden, &places);
		cr_assert_gt(count, 0, "%s", methods[i]);
		assert_contains(places[count - 1].path, "/stripped.c");
	}
}

static enum source_status status_of(struct file_identity identity, const char *symfs)
{
	struct source_file *file =
		lookup_source("full", identity, &(struct source_search){.symfs = symfs});
	bool found = source_file_status(file) == SOURCE_FOUND;
	cr_assert(source_file_has_lines(file) == found && !source_file_image(file) == !found);
	return source_file_status(file);
}

Test(debug_files, serve_only_the_binary_that_ran)
{
	lookup_build_split("");
	struct file_identity ran = lookup_identity("full");
	const char *stem = lookup_build_id_stem("full");
	shell_ok("mv full kept && cp kept full");
	cr_assert_eq(status_of(ran, NULL), SOURCE_FOUND);
	cr_assert_eq(status_of((struct file_identity){}, NULL), SOURCE_MISSING);
	shell_ok("cp app.debug full");
	cr_assert_eq(status_of(ran, NULL), SOURCE_MISSING);
	lookup_build_split("-DEXTRA=1");
	cr_assert_eq(status_of(ran, NULL), SOURCE_CHANGED);
	shell_ok("install -D kept root/$PWD/full");
	cr_assert_eq(status_of(ran, "root"), SOURCE_FOUND);
	shell_ok("rm full && mkfifo full");
	cr_assert_eq(status_of(ran, NULL), SOURCE_MISSING);
	shell_ok("rm full && ln -s /dev/zero full");
	cr_assert_eq(status_of(ran, NULL), SOURCE_MISSING);
	shell_ok("install -D kept ~/.debug/%s/elf", stem);
	cr_assert_eq(status_of(ran, NULL), SOURCE_FOUND);
}

Test(debug_files, serve_a_binary_without_a_build_id_until_it_is_touched)
{
	lookup_build_split("-Wl,--build-id=none");
	struct file_identity ran = lookup_identity("full");
	cr_assert_eq(status_of(ran, NULL), SOURCE_FOUND);
	shell_ok("touch -d yesterday full");
	cr_assert_eq(status_of(ran, NULL), SOURCE_CHANGED);
}

Test(debug_files, are_advised_by_package)
{
	const char *own = until_test_end(advice_for_unnamed("/home/me/app"));
	assert_contains(own, "without stripping");
	need_program("dpkg");
	const char *packaged = until_test_end(advice_for_unnamed("/usr/bin/ls"));
	assert_contains(packaged, "for coreutils,");
}
