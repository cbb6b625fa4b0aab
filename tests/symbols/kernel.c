#include "tests/symbols/lookup.h"

#include "report/symbols/kernel.h"
#include "report/symbols/kernel_cache.h"

LOOKUP_SUITE(kernel_names);

#define AUTO_TABLE CLEANUP(symbol_table_free) struct symbol_table

static const struct build_id kernel_id = {4, {1, 2, 3, 4}};

static void write_kallsyms(void)
{
	shell_ok("cat > kallsyms <<END\n"
		 "0000000000001000 A per_cpu_thing\n"
		 "ffffffff81000000 T _stext\n"
		 "ffffffff81000000 T startup\n"
		 "ffffffff81000000 T _text\n"
		 "ffffffff81000100 T __pfx___x64_sys_getpid\n"
		 "ffffffff81000110 t __do_sys_getpid\n"
		 "ffffffff81000110 T __ia32_sys_getpid\n"
		 "ffffffff81000110 T __x64_sys_getpid\n"
		 "ffffffff81000200 T __sched_text_end\n"
		 "ffffffff81000300 t __cfi_last\n"
		 "ffffffff81000310 t last\n"
		 "ffffffff81000400 T _etext\n"
		 "ffffffff82000000 T start_kernel\n"
		 "ffffffff82000100 T _einittext\n"
		 "ffffffffc0000100 t net_send\t[my_net]\n"
		 "ffffffffc0000000 t net_open\t[my_net]\n"
		 "ffffffffc0008000 d net_table\t[my_net]\n"
		 "ffffffffc0004000 t disk_read\t[disk]\n"
		 "ffffffffc0004080 r disk_table\t[disk]\n"
		 "END");
}

static void assert_function(struct symbol_table *table, uint64_t offset, const char *expected)
{
	struct function function;
	cr_assert_str_eq(symbol_table_find(table, offset, &function) ? function.name : "",
			 expected);
}

static void read_kernel(struct symbol_table *table)
{
	kallsyms_read_kernel(&(struct kallsyms){.path = "kallsyms"}, table);
}

Test(kernel_names, cover_only_the_text)
{
	write_kallsyms();
	AUTO_TABLE table = {};
	read_kernel(&table);
	assert_function(&table, 0, "startup");
	assert_function(&table, 0x1ff, "__x64_sys_getpid");
	assert_function(&table, 0x200, "");
	assert_function(&table, 0x300, "");
	assert_function(&table, 0x310, "last");
	cr_assert_eq(symbol_table_below(&table, 0x3ff)->start, 0x310);
	cr_assert_eq(symbol_table_below(&table, 0x1ff)->start, 0x110);
	assert_function(&table, 0x3ff, "last");
	assert_function(&table, 0x400, "");
	assert_function(&table, 0x1000000, "");
}

Test(kernel_names, are_absent_when_addresses_are_hidden)
{
	write_kallsyms();
	shell_ok("sed -i 's/^[0-9a-f]*/0000000000000000/' kallsyms");
	AUTO_TABLE table = {};
	read_kernel(&table);
	cr_assert_eq(table.symbols.len, 0);
	assert_name(lookup_code_of_kind(CODE_KERNEL, "[kernel.kallsyms]"), 0x1000, "");
}

Test(kernel_names, of_a_module_stay_inside_it)
{
	write_kallsyms();
	CLEANUP(kallsyms_free) struct kallsyms kallsyms = {.path = "kallsyms"};
	AUTO_TABLE net = {};
	kallsyms_read_module(&kallsyms, "[my-net]", 0xffffffffc0000000, &net);
	assert_function(&net, 0xff, "net_open");
	assert_function(&net, 0xfff, "net_send");
	assert_function(&net, 0x1000, "");
	assert_function(&net, 0x4000, "");

	AUTO_TABLE disk = {};
	kallsyms_read_module(&kallsyms, "[disk]", 0xffffffffc0004000, &disk);
	assert_function(&disk, 0x7f, "disk_read");
	assert_function(&disk, 0x80, "");

	shell_ok("printf 'ffffffffc0010000 t late_start\\t[late]\\n' >> kallsyms");
	AUTO_TABLE late = {};
	kallsyms_read_module(&kallsyms, "[late]", 0xffffffffc0010000, &late);
	assert_function(&late, 0, "late_start");
}

static void store_cache(void)
{
	write_kallsyms();
	AUTO_TABLE table = {};
	read_kernel(&table);
	kernel_cache_store(&kernel_id, &table);
}

static bool cache_loads(const struct build_id *id)
{
	AUTO_TABLE table = {};
	bool loaded = kernel_cache_load(id, &table);
	assert_function(&table, 0x310, loaded ? "last" : "");
	return loaded;
}

Test(kernel_names, are_cached_privately_and_without_addresses)
{
	store_cache();
	cr_assert(cache_loads(&kernel_id));
	cr_assert_str_eq(shell_ok("stat -c %%a .cache/prec .cache/prec/*").out, "700\n600\n");
	assert_lacks(shell_ok("od -An -v -w100000 -tx1 .cache/prec/*").out, "81 ff ff ff ff");
	shell_ok("cp .cache/prec/kernel-01020304 .cache/prec/kernel-01020305");
	cr_assert(!cache_loads(&(struct build_id){4, {1, 2, 3, 5}}));
}

Test(kernel_names, ignore_a_damaged_or_exposed_cache)
{
	static const char *const changes[] = {"sed -i s/last/lost/ *", "truncate -s -1 *",
					      "chmod o+w *", "chmod o+w ."};
	for (size_t i = 0; i < ARRAY_LEN(changes); i++) {
		store_cache();
		cr_assert(cache_loads(&kernel_id));
		shell_ok("cd .cache/prec && %s", changes[i]);
		cr_assert(!cache_loads(&kernel_id), "%s", changes[i]);
	}
}

Test(kernel_names, stay_out_of_another_users_home)
{
	need_root();
	store_cache();
	shell_ok("chown 65534 .cache/prec/*");
	cr_assert(!cache_loads(&kernel_id));
	shell_ok("rm -r .cache/prec && chown 65534 .cache");
	store_cache();
	shell_ok("rmdir .cache && chown 65534 .");
	store_cache();
	shell_ok("test ! -e .cache");
}

Test(kernel_names, match_the_running_kernel)
{
	char *rest;
	uint64_t base = strtoull(
		shell("grep -m1 -wE '_s?text' /proc/kallsyms; grep -m1 ' T vfs_read$' /proc/kallsyms")
			.out,
		&rest, 16);
	if (!base)
		cr_skip_test("kernel addresses are hidden");
	uint64_t offset = strtoull(strchr(rest, '\n'), NULL, 16) - base;
	for (int cached = 0; cached < 2; cached++) {
		struct code_file *file = lookup_code_of_kind(CODE_KERNEL, "[kernel.kallsyms]");
		file->kernel_base = base;
		file->identity.build_id = kernel_id;
		assert_name(file, offset + 8, "vfs_read");
		shell_ok("test -s .cache/prec/kernel-01020304");
	}
}
