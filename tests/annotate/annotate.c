#include "report/annotate/disassembler.h"
#include "tests/report/made.h"

#include <elf.h>

SCRATCH_SUITE(annotate);

enum {
	INNER_LINE = 9,
	CALL_LINE = 14,
	OWN_LINE = 15,
};

static void record(const char *flags)
{
	shell_ok("cp $SOURCE/tests/workloads/annotate/lines.c . && gcc -O2 %s lines.c -o app && "
		 "$PREC -e cpu-clock:u -F 10000 -- ./app",
		 flags);
}

// Over the entries at that line, or over all for 0.
static double sum(json_object *annotation, const char *list, int line, const char *field)
{
	double total = 0;
	for (size_t i = 0; i < json_length(annotation, "/%s", list); i++) {
		if (!line || json_number(annotation, "/%s/%zu/line", list, i) == line)
			total += json_number(annotation, "/%s/%zu/%s", list, i, field);
	}
	return total;
}

Test(annotate, lines_and_instructions_add_up_to_the_report)
{
	record("-g");
	double samples = symbol_samples(shell_json("$PREC report --json"), "hot");
	json_object *hot = shell_json("$PREC annotate --json");
	cr_assert_str_eq(json_text(hot, "/sym"), "hot");
	cr_assert_eq(sum(hot, "lines", 0, "samples"), samples);
	cr_assert_eq(sum(hot, "instructions", 0, "samples"), samples);
	double inner = sum(hot, "lines", INNER_LINE, "samples");
	double own = sum(hot, "lines", OWN_LINE, "samples");
	cr_assert(inner > 0 && own > 0);
	assert_near(inner + own, samples, 5);
	assert_near(sum(hot, "lines", CALL_LINE, "total_samples"), inner, 3);
	assert_near(json_number(shell_json("$PREC annotate inner --json"), "/samples"), inner, 3);

	const char *text = shell_ok("$PREC annotate --stdio -s hot").out;
	assert_contains(text, "inner(); // CALL");
	assert_contains(text, "<getppid@plt>");
	assert_contains(text, "(up)");
	struct outcome typo = shell("$PREC annotate iner");
	cr_assert_eq(typo.status, 1);
	assert_contains(typo.err, "did you mean 'inner'");
}

Test(annotate, says_what_is_missing)
{
	record("-g");
	shell_ok("printf 'x\\033[2J\\377\\r\\n%%.0s' {1..20} > lines.c; touch -d tomorrow lines.c");
	const char *text = shell_ok("$PREC annotate").out;
	assert_contains(text, "newer than the binary");
	assert_contains(text, "x\\x1b[2J\\xff\n");
	assert_lacks(text, "\033");
	shell_json("$PREC annotate --json");
	assert_contains(shell_ok("rm lines.c; mkfifo lines.c; $PREC annotate").out,
			"no source text");
	assert_contains(
		shell_ok("$PREC annotate --source-dir $SOURCE/tests/workloads/annotate").out,
		"// OWN");
	assert_contains(shell_ok("cp /bin/true app; $PREC annotate").out, "has changed");
	assert_contains(shell_ok("rm app; $PREC annotate").out, "is missing");
}

Test(annotate, a_suggested_name_stays_on_its_line)
{
	record("-g");
	shell_ok("objcopy --redefine-sym hot=$'warm\\nspot' app && $PREC -q -- ./app");
	assert_contains(shell("$PREC annotate warm").err, "did you mean 'warm\\x0aspot'?\n");
}

Test(annotate, takes_the_first_event_that_sampled_the_function)
{
	make_trace("prec.data",
		   EVENTS(EVENT("cpu-clock", .leader = -1), EVENT("faults", .leader = -1)),
		   SAMPLES({"spin"}, {"wait", .tid = 11}, {"touch", 3, .event = 1}));
	json_object *touch = shell_json("$PREC annotate touch --json");
	cr_assert_str_eq(json_text(touch, "/event"), "faults");
	cr_assert_eq(json_number(touch, "/samples"), 3);
	cr_assert_eq(shell("$PREC annotate touch -e cpu-clock").status, 1);
	assert_contains(shell("$PREC annotate wait --tid 10").err,
			"no sample that passes the filters");
}

Test(annotate, works_without_debug_info_or_symbols)
{
	record("-fno-plt");
	const char *text = shell_ok("$PREC annotate").out;
	assert_contains(text, "has no debug info");
#ifdef __x86_64__
	assert_contains(text, "<getppid>");
#endif
	record("-s");
	assert_contains(shell_ok("$PREC annotate").out, "unnamed code in app");
}

static struct decoded decode(unsigned machine, const char *bytes, size_t size)
{
	AUTO(disassembler) *disassembler = NULL;
	cr_assert(!failed(disassembler_open(machine, false, &disassembler)));
	return disassemble(disassembler, cursor_over(bytes, size), 0x1000);
}

Test(annotate, decodes_targets_and_sizes)
{
	cr_assert_eq(decode(EM_AARCH64, "\x04\x00\x00\x94", 4).target, 0x1010);		 // bl
	cr_assert_eq(decode(EM_AARCH64, "\x40\x00\x18\x36", 4).target, 0x1008);		 // tbz
	cr_assert_eq(decode(EM_AARCH64, "\x00\x04\x00\x91", 4).transfer, TRANSFER_NONE); // add
	cr_assert_eq(decode(EM_X86_64, "\xeb\xfe", 2).target, 0x1000);
	// vpcmpeqb and kmovd, of AVX-512.
	cr_assert_eq(decode(EM_X86_64, "\x62\xf3\x7d\x20\x3f\x47\x01\x00\x90", 9).size, 8);
	cr_assert_eq(decode(EM_X86_64, "\xc5\xfb\x93\xc0\x90", 5).size, 4);
}
