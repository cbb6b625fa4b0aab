// prec as it reaches users: installed, packaged, with its help, manuals and completions.
#include "cmd/commands.h"
#include "tests/support/json.h"
#include "tests/support/shell.h"

SCRATCH_SUITE(ship);

#define NAME_OF(name, summary) #name,
static const char *const commands[] = {COMMANDS(NAME_OF)};

// Builds nothing: the program is the one under test, and all else goes to the scratch folder.
#define MAKE \
	"env -u MAKEFLAGS make -s -C \"$SOURCE\" -o \"$PREC\" PROGRAM=\"$PREC\" BUILD=$PWD/build "
#define INSTALL MAKE "install PREFIX=$PWD/usr && PATH=$PWD/usr/bin:$PATH && "

static void check_records_and_reports(const char *prec)
{
	json_object *report =
		shell_json("%s -q -- $WORKLOADS/shares 200 && %s report --json", prec, prec);
	cr_assert_gt(symbol_percent(report, "sixty"), 40);
}

Test(ship, every_help_starts_with_examples)
{
	for (size_t i = 0; i < ARRAY_LEN(commands); i++) {
		const char *help = shell_ok("$PREC %s --help", commands[i]).out;
		cr_assert_eq(strstr(help, "Examples:\n"), help, "%s", help);
		cr_assert_str_eq(shell_ok("$PREC help %s", commands[i]).out, help);
		assert_contains(shell_ok("$PREC --help").out, commands[i]);
	}
	cr_assert_str_eq(shell_ok("$PREC --version").out, "prec " PREC_VERSION "\n");
}

Test(ship, install_and_uninstall)
{
	shell_ok(MAKE "install DESTDIR=$PWD/root PREFIX=/opt/prec");
	check_records_and_reports("root/opt/prec/bin/prec");
	cr_assert_str_empty(
		shell_ok(MAKE "uninstall DESTDIR=$PWD/root PREFIX=/opt/prec && find root -type f")
			.out);
}

Test(ship, manuals_have_every_option_and_no_faults)
{
	need_program("man");
	assert_contains(shell_ok(INSTALL "man -M usr/share/man prec").out, "prec-report(1)");
	for (size_t i = 0; i < ARRAY_LEN(commands); i++) {
		struct outcome page =
			shell_ok("MANWIDTH=200 man --warnings -M usr/share/man prec-%s | tee page",
				 commands[i]);
		cr_assert_str_empty(page.err, "%s", page.err);
		// No section comes twice, and no description is set as a part of its option.
		cr_assert_str_empty(
			shell_ok("cd usr/share/man/man1; grep '^.SH' prec-%1$s.1 | sort | uniq -d; "
				 "sed -n '/^.fB/{s/, //g; / /p}' prec-%1$s.1",
				 commands[i])
				.out);
		shell_ok(
			"$PREC %s --help | grep -oE -- '--[a-z-]+' | while read -r option; do grep -qF -- $option page || exit; done",
			commands[i]);
	}
}

Test(ship, the_debian_package)
{
	need_program("dpkg-shlibdeps");
	shell_ok(
		MAKE
		"deb && dpkg-deb -x build/prec_*.deb root && test -s root/usr/share/man/man1/prec.1.gz");
	assert_contains(shell_ok("dpkg-deb -f build/prec_*.deb Depends").out, "libdw1");
	check_records_and_reports("root/usr/bin/prec");
}

Test(ship, the_source_archive)
{
	if (shell("git -C \"$SOURCE\" rev-parse HEAD").status)
		cr_skip_test("not a git checkout");
	assert_contains(shell_ok(MAKE "dist && tar tf build/prec-*.tar.gz").out,
			"prec-" PREC_VERSION "/cmd/main.c");
}

static const struct {
	const char *typed, *offered;
} completions[] = {
	{"prec repo", "report"},
	{"prec --dura", "--duration"},
	{"prec report --percent-l", "--percent-limit"},
	{"prec stat -e task-c", "task-clock"},
	{"prec -e cs,minor-f", "cs,minor-faults"},
};

// `complete` is a command that completes $TYPED.
static void check_completions(const char *complete)
{
	shell_ok(INSTALL "true");
	for (size_t i = 0; i < ARRAY_LEN(completions); i++) {
		const char *offered = shell_ok("export PATH=$PWD/usr/bin:$PATH TYPED='%s'; %s",
					       completions[i].typed, complete)
					      .out;
		assert_contains(offered, completions[i].offered);
	}
}

Test(ship, bash_completion)
{
	check_completions(
		". usr/share/bash-completion/completions/prec; COMP_WORDS=($TYPED) COMP_LINE=$TYPED COMP_POINT=${#TYPED}; _prec; echo ${COMPREPLY[@]}");
}

Test(ship, fish_completion)
{
	need_program("fish");
	check_completions(
		"fish --no-config -c 'source usr/share/fish/vendor_completions.d/prec.fish; complete -C $TYPED'");
}

// zsh completes only on a terminal. Its shell runs echo on the completed line.
Test(ship, zsh_completion)
{
	need_program("zsh");
	shell_ok(
		"cat > complete <<'END'\n"
		"zmodload zsh/zpty; zpty shell zsh -fi\n"
		"zpty -w shell 'fpath+=($PWD/usr/share/zsh/site-functions); autoload compinit; compinit -u; bindkey -e; echo ready-$((1+1))'\n"
		"zpty -r shell seen '*ready-2*'\n"
		"zpty -w shell $TYPED$'\\t\\C-a''echo got-$((1+1)) '$'\\C-e'' end-$((1+1))'\n"
		"zpty -r shell seen '*end-2*'; echo ${seen##*got-2}\n"
		"END");
	check_completions("TERM=xterm zsh -f complete");
}
