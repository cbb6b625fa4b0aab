#include "base/text.h"
#include "cmd/cli.h"
#include "cmd/commands.h"
#include "sample/target/command.h"

#include <fcntl.h>
#include <locale.h>
#include <malloc.h>
#include <pthread.h>
#include <sys/resource.h>

#define THREAD_STACK_SIZE (8 << 20)

struct subcommand {
	const char *name, *summary;
	int (*run)(int argc, char **argv);
};

#define COMMAND_ROW(name, summary) {#name, summary, command_##name},
static const struct subcommand commands[] = {COMMANDS(COMMAND_ROW)};

static const struct subcommand *find_command(const char *name)
{
	for (size_t i = 0; i < ARRAY_LEN(commands); i++) {
		if (!strcmp(commands[i].name, name))
			return &commands[i];
	}
	return NULL;
}

static void print_overview(FILE *out)
{
	fputs("Examples:\n"
	      "  prec -g -- ./app              sample a command, with stacks\n"
	      "  prec -p 1234 --duration 5s    sample a running process\n"
	      "  prec report                   see where the time went\n\n"
	      "Usage: prec [COMMAND] [OPTION...]\n"
	      "A sampling profiler that takes perf's flags. With no command name, it records.\n\n",
	      out);
	for (size_t i = 0; i < ARRAY_LEN(commands); i++)
		fprintf(out, "  %-10s%s\n", commands[i].name, commands[i].summary);
	fputs("\n`prec COMMAND --help` lists a command's options, and `prec --version` the version.\n",
	      out);
}

// The command that a word was meant to be, unless it can be a program to record.
static const char *mistyped_command(const char *word)
{
	struct suggestion suggestion = {.word = word};
	for (size_t i = 0; *word != '-' && !strchr(word, '/') && i < ARRAY_LEN(commands); i++)
		suggestion_consider(&suggestion, commands[i].name);
	return suggestion.best && !command_exists(word) ? suggestion.best : NULL;
}

static int run(const struct subcommand *command, int argc, char **argv)
{
	AUTO_FREE char *title = str_printf("prec %s", command->name);
	argv[0] = title;
	return command->run(argc, argv);
}

// A file of ours must not take the place of a closed stream. A command still finds it closed.
static void hold_standard_descriptors(void)
{
	int fd;
	while ((fd = open("/dev/null", O_RDONLY | O_CLOEXEC)) >= 0 && fd <= STDERR_FILENO)
		continue;
	close_guard(&fd);
}

// It would follow ulimit -s, which is set for the command and may be tiny or more than can be
// mapped.
static void set_thread_stack_size(void)
{
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, THREAD_STACK_SIZE);
	pthread_setattr_default_np(&attributes);
	pthread_attr_destroy(&attributes);
}

// An arena of its own makes a thread faster, but takes 64 MB of address space.
static void share_arena_under_cap(void)
{
	struct rlimit space;
	if (!getrlimit(RLIMIT_AS, &space) && space.rlim_cur != RLIM_INFINITY)
		mallopt(M_ARENA_MAX, 1);
}

int main(int argc, char **argv)
{
	hold_standard_descriptors();
	set_thread_stack_size();
	share_arena_under_cap();
	// For the width of characters alone: numbers keep their dot.
	setlocale(LC_CTYPE, "C.UTF-8");
	if (argc < 2) {
		print_overview(stderr);
		return EXIT_WRONG_CALL;
	}
	const char *word = argv[1];
	if (!strcmp(word, "--version") || !strcmp(word, "version")) {
		puts("prec " PREC_VERSION);
		return cli_finish_output();
	}
	if (!strcmp(word, "--help") || !strcmp(word, "-h") || !strcmp(word, "help")) {
		if (argc > 2 && find_command(argv[2]))
			return run(find_command(argv[2]), 2, (char *[]){NULL, "--help", NULL});
		print_overview(stdout);
		return cli_finish_output();
	}
	if (find_command(word))
		return run(find_command(word), argc - 1, argv + 1);
	const char *meant = mistyped_command(word);
	if (meant)
		return cli_fail(
			error_hint(
				error_new("'%s' is neither a command of prec nor a program", word),
				"did you mean `prec %s`?", meant),
			EXIT_NOT_FOUND);
	return run(find_command("record"), argc, argv);
}
