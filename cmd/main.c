#include "base/text.h"
#include "cmd/cli.h"
#include "cmd/commands.h"

#include <locale.h>

struct command {
	const char *name, *summary;
	int (*run)(int argc, char **argv);
};

#define COMMAND_ROW(name, summary) {#name, summary, command_##name},
static const struct command commands[] = {COMMANDS(COMMAND_ROW){}};

static const struct command *find_command(const char *name)
{
	for (const struct command *command = commands; command->name; command++) {
		if (!strcmp(command->name, name))
			return command;
	}
	return NULL;
}

int main(int argc, char **argv)
{
	// For the width of characters alone: numbers keep their dot.
	setlocale(LC_CTYPE, "C.UTF-8");
	const struct command *command = argc > 1 ? find_command(argv[1]) : NULL;
	if (!command)
		return cli_fail(error_new("no such command"), EXIT_WRONG_CALL);
	AUTO_FREE char *title = str_printf("prec %s", command->name);
	argv[1] = title;
	return command->run(argc - 1, argv + 1);
}
