// Samples get the right names, whatever happens to the files.
#include "mmap/trace/reader.h"
#include "tests/record/recording.h"

#include <fcntl.h>

SCRATCH_SUITE(changing_files);

#define RECORD "$PREC -e cpu-clock "
// The same code under other names: using it for the first program would go unnoticed otherwise.
#define IMPOSTOR "-Dsixty=wrong_a -Dthirty=wrong_b -Dten=wrong_c "

static const char *const build_ids[] = {"-Wl,--build-id", "-Wl,--build-id=none"};

static void check_linker(const char *linker)
{
	need_program(until_test_end(str_printf("ld.%s", linker)));
	const char *kinds[] = {"-pie -fPIE", "-no-pie", "-static"};
	for (size_t i = 0; i < ARRAY_LEN(kinds); i++) {
		shell_ok(BUILD("shares.c") "-fuse-ld=%s %s -o app && " RECORD "-- ./app 300",
			 linker, kinds[i]);
		assert_shares(report_by("sym"), "sixty", "thirty", "ten");
	}
}

Test(changing_files, shares_with_bfd)
{
	check_linker("bfd");
}

Test(changing_files, shares_with_gold)
{
	check_linker("gold");
}

Test(changing_files, shares_with_lld)
{
	check_linker("lld");
}

Test(changing_files, plugins_in_turn_at_one_address)
{
	shell_ok(BUILD_PLUGIN("one") BUILD_PLUGIN("two") BUILD_PLUGIN("six") BUILD_PLUGIN("idle"));
	const char *addresses =
		shell_ok(
			RECORD
			"-- $WORKLOADS/load_plugins 20 ./one.so 18 ./idle.so 0 ./two.so 9 ./six.so 3 | sort -u | wc -l")
			.out;
	cr_assert_str_eq(addresses, "1\n");
	json_object *report = report_by("dso,sym");
	assert_shares(report, "one", "two", "six");
	cr_assert_eq(symbol_samples(report, "idle"), 0);
}

Test(changing_files, children_and_threads_but_nothing_of_prec)
{
	shell_ok(RECORD "-- $WORKLOADS/forks shares");
	json_object *report = report_by("comm,dso,sym");
	assert_shares(report, "child_work", "grandchild_work", "thread_work");
	assert_near(report_sum(report, 0, "comm", "renamed", "percent"), 10, 4);
	cr_assert_eq(report_sum(report, 0, "comm", "prec", "samples"), 0);
	cr_assert_eq(report_sum(report, 0, "dso", "prec", "samples"), 0);
}

Test(changing_files, a_program_deleted_or_rebuilt_while_it_runs)
{
	for (size_t i = 0; i < ARRAY_LEN(build_ids); i++) {
		shell_ok(BUILD("shares.c") "%s -o app && " BUILD("shares.c") IMPOSTOR "%s -o other",
			 build_ids[i], build_ids[i]);
		shell_ok(RECORD "-- sh -c './app 500 & sleep 0.2; rm app; cp other app; wait'");
		assert_shares(report_by("sym"), "sixty", "thirty", "ten");
	}
}

Test(changing_files, a_program_overwritten_in_place_between_two_runs)
{
	for (size_t i = 0; i < ARRAY_LEN(build_ids); i++) {
		shell_ok(BUILD("shares.c") "%s -o app && " BUILD("shares.c") IMPOSTOR "%s -o other",
			 build_ids[i], build_ids[i]);
		shell_ok(RECORD "-- sh -c './app 60; cat other > app; ./app 240; : > app'");
		json_object *report = report_by("sym");
		assert_near(symbol_samples(report, "sixty"), 144, 45);
		assert_near(symbol_samples(report, "wrong_a"), 576, 120);
	}
}

Test(changing_files, a_program_replaced_before_prec_could_look_is_not_misnamed)
{
	for (size_t i = 0; i < ARRAY_LEN(build_ids); i++) {
		shell_ok(BUILD("shares.c") "%s -o app && " BUILD("shares.c") IMPOSTOR "%s -o other",
			 build_ids[i], build_ids[i]);
		shell_ok(
			RECORD
			"-- sh -c 'kill -STOP $PPID; sleep 0.1; ./app 100; cat other > app; kill -CONT $PPID'");
		json_object *report = report_by("dso,sym");
		assert_near(report_sum(report, 0, "dso", "app", "samples"), 400, 100);
		assert_lacks(json_object_to_json_string(report), "wrong_");
	}
}

Test(changing_files, a_program_deleted_before_the_attach)
{
	become_ordinary_user();
	shell_ok("cp $WORKLOADS/shares app; ./app 60000 & " AWAIT(
		"test /proc/$!/exe -ef app") "rm app; cp /bin/true app; " RECORD
					     "-p $! --duration 300ms");
	json_object *report = report_by("dso,sym");
	cr_assert_gt(report_sum(report, 0, "dso", "app", "percent"), 80);
	cr_assert_gt(symbol_percent(report, "sixty") + symbol_percent(report, "thirty") +
			     symbol_percent(report, "ten"),
		     80);
}

Test(changing_files, a_library_deleted_before_the_attach)
{
	need_root();
	shell_ok(BUILD_PLUGIN("one") "$WORKLOADS/load_plugins 1 ./one.so 60000 > out & " AWAIT(
		"test -s out") "rm one.so; " RECORD "-p $! --duration 300ms");
	cr_assert_gt(symbol_percent(report_by("sym"), "one"), 80);
}

Test(changing_files, the_trace_needs_no_binary)
{
	shell_ok(BUILD("shares.c") "-o app && " RECORD "-- ./app 300 && " BUILD("shares.c") IMPOSTOR
		 "-o app");
	assert_shares(report_by("sym"), "sixty", "thirty", "ten");
	shell_ok("rm app");
	assert_shares(report_by("sym"), "sixty", "thirty", "ten");
}

static void check_offsets(void *checked, const struct trace_block *block)
{
	const struct trace_dictionary *known = block->dictionary;
	vec_for(frame, &known->frames) {
		const struct trace_function *function = &known->functions.items[frame->function];
		cr_assert(frame->offset <= UINT32_MAX && function->start <= UINT32_MAX);
		*(size_t *)checked += known->files.items[function->file].kind == CODE_KERNEL;
	}
}

Test(changing_files, the_kernel_by_name_and_offset)
{
	need_root();
	shell_ok(RECORD "-g -- dd if=/dev/zero of=/dev/null bs=64k count=50000");
	assert_contains(shell_ok("$PREC export --format folded").out, "vfs_read;read_zero");
	AUTO_CLOSE int fd = open("prec.data", O_RDONLY);
	AUTO(trace_reader) *reader = NULL;
	size_t checked = 0;
	cr_assert_null(trace_reader_open(fd, "prec.data", &reader));
	cr_assert_null(trace_reader_read(
		reader, 0, UINT64_MAX,
		&(struct trace_visitor){.block = check_offsets, .context = &checked}));
	cr_assert_gt(checked, 10);
}

// The environment and the arguments lie at the top of the stack, so every sample copies them.
Test(changing_files, no_bytes_of_the_stack_reach_the_trace)
{
	need_program("zstd");
	shell_ok("env -i SECRET=$(printf 'swordfish%%.0s' {1..100}) " RECORD
		 "-g -- $WORKLOADS/shares 200 && zstd -d prec.data -o plain");
	cr_assert_eq(shell("grep -q sixty plain").status, 0);
	cr_assert_eq(shell("grep -q swordfish plain").status, 1);
}

Test(changing_files, deleted_programs_are_let_go_at_once)
{
	// Unused files that still exist stay open for ten seconds.
	shell_ok(
		"cat > loop <<'END'\nfor i in {1..20}; do cp $WORKLOADS/shares app$i; { rm app$i; /dev/fd/5 20; } 5< app$i; done\n"
		"cp $WORKLOADS/shares kept; ./kept 20\n" AWAIT(
			"! ls -l /proc/$PPID/fd | grep -q '/app'") "ls -l /proc/$PPID/fd > open\nEND\n" RECORD
								   "-- bash loop");
	const char *open_files = shell_ok("cat open").out;
	assert_lacks(open_files, "/app");
	assert_contains(open_files, "/kept");
}

// In the container /mnt/app is the program; on our side of the mount it is the impostor.
#define ENTER \
	"mkdir -p inside; cp other inside/app; unshare -m -p -f sh -c 'mount -t tmpfs none inside; cp app inside; exec $PWD/inside/app %d'"

Test(changing_files, a_container_that_is_launched)
{
	need_mount_namespace();
	for (size_t i = 0; i < ARRAY_LEN(build_ids); i++) {
		shell_ok(BUILD("shares.c") "%s -o app && " BUILD("shares.c") IMPOSTOR "%s -o other",
			 build_ids[i], build_ids[i]);
		shell_ok("cat > enter <<'END'\n" ENTER "\nEND\n" RECORD "-- sh enter; rm app", 500);
		assert_shares(report_by("sym"), "sixty", "thirty", "ten");
	}
}

Test(changing_files, a_container_that_is_attached_to)
{
	need_mount_namespace();
	shell_ok(BUILD("shares.c") "-o app && " BUILD("shares.c") IMPOSTOR "-o other");
	shell_ok(ENTER " & " AWAIT("pgrep -P $! -x app") RECORD
		 "-p $! --duration 500ms; pkill -KILL -P $! -x app; rm app",
		 60000);
	json_object *report = report_by("sym");
	cr_assert_gt(symbol_percent(report, "sixty") + symbol_percent(report, "thirty") +
			     symbol_percent(report, "ten"),
		     80);
}

Test(changing_files, a_chroot)
{
	need_root();
	shell_ok("mkdir -p jail$PWD; " BUILD(
		"shares.c") "-static -Wl,--build-id=none -o jail$PWD/app && " BUILD("shares.c")
			 IMPOSTOR "-static -Wl,--build-id=none -o app");
	shell_ok(RECORD "-- chroot jail $PWD/app 300");
	assert_shares(report_by("sym"), "sixty", "thirty", "ten");
	shell_ok("chroot jail $PWD/app 60000 & " AWAIT("test /proc/$!/exe -ef jail$PWD/app") RECORD
		 "-p $! --duration 500ms");
	cr_assert_gt(symbol_samples(report_by("sym"), "sixty"), 0);
}

Test(changing_files, a_program_on_overlayfs_without_a_build_id)
{
	need_mount_namespace();
	shell_ok("mkdir lower upper merged; " BUILD("shares.c") "-Wl,--build-id=none -o lower/app");
	const char *mount =
		"mount -t tmpfs none upper && mkdir upper/u upper/w && mount -t overlay none -o lowerdir=lower,upperdir=upper/u,workdir=upper/w merged";
	if (shell("unshare -m sh -c '%s'", mount).status)
		cr_skip_test("no overlayfs");
	shell_ok("unshare -m sh -c '%s && " RECORD "-- merged/app 300'", mount);
	assert_shares(report_by("sym"), "sixty", "thirty", "ten");
}
