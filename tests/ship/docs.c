// The commands in the docs work as they are written, and the docs match the product.
#include "tests/support/shell.h"

SCRATCH_SUITE(docs);

// The lines of a page's shell blocks.
#define COMMANDS_OF(page) "sed -n '/^```sh/,/^```$/{/^```/!p}' \"$SOURCE\"/" page

Test(docs, the_readme)
{
	// The make commands are left to CI, which must have them.
	const char *out =
		shell_ok(
			"cp $WORKLOADS/shares app; mkdir bin; ln -s $PREC bin/prec; PATH=$PWD/bin:$PATH; "
			"./app 60000 & export PID=$!; " COMMANDS_OF(
				"README.md") " | grep -v '^make' | bash -e && test -s flame.html")
			.out;
	assert_contains(out, "[.] sixty");
	shell_ok(COMMANDS_OF(
		"README.md") " | grep '^make' | sed 's/^make //; s/ *#.*//' | "
			     "while read -r goals; do grep -q \"make .* $goals$\" \"$SOURCE\"/.ci/run || exit; done");
}

Test(docs, the_tutorial)
{
	const char *out =
		shell_ok(
			"mkdir build; ln -s $PREC prec; ln -s \"$SOURCE\"/tests tests; " COMMANDS_OF(
				"docs/tutorial.md") " | bash -e")
			.out;
	assert_contains(out, "is_new");
	assert_contains(out, "if (!strcmp(earlier, word))");
	assert_contains(out, "# Old: ");
}

Test(docs, every_link_leads_somewhere_and_every_page_is_listed)
{
	shell_ok(
		"cd \"$SOURCE\"; for page in README.md docs/*.md; do "
		"for link in $(grep -oE '\\]\\([^):#]+[)#]' $page | tr -d '])(#'); do ls $(dirname $page)/$link || exit; done; "
		"test $page = README.md || grep -qF \"($page)\" README.md || { echo $page; exit 1; }; done");
}

Test(docs, every_link_to_a_heading_finds_it)
{
	shell_ok(
		"cd \"$SOURCE\"; found=; for page in README.md docs/*.md; do "
		"for link in $(grep -oP '\\]\\(\\K[^):#]*#[^)]+' $page); do found=1; file=${link%%#*}; "
		"sed -n 's/^#* //p' $(dirname $page)/${file:-${page##*/}} | tr 'A-Z ' a-z- | tr -cd 'a-z0-9_\\n-' | "
		"grep -qxF -- ${link#*#} || { echo $page: $link; exit 1; }; done; done; test $found");
}

Test(docs, every_message_under_troubleshooting_is_one_of_ours)
{
	shell_ok(
		"grep -o '^| `[^|]*' \"$SOURCE\"/docs/troubleshooting.md | grep -o '`[^`]*`' | tr -d '`' > messages; "
		"test -s messages && while read -r words; do grep -qF \"$words\" $PREC || { echo \"$words\"; exit 1; }; done < messages");
}
