// load_plugins ROUNDS PLUGIN MS...: loads, runs and unloads each plugin in turn, and prints the
// address that it had. With 0 ms it is only loaded. A PLUGIN of "-" waits for a line on stdin.
#include "work.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

static int run_plugin(const char *path, double ms)
{
	void *plugin = dlopen(path, RTLD_NOW);
	void (*run)(double) = plugin ? dlsym(plugin, "plugin_run") : NULL;
	if (!run)
		return 1;
	printf("%p\n", (void *)run);
	fflush(stdout);
	if (ms > 0)
		run(ms);
	return dlclose(plugin);
}

int main(int argc, char **argv)
{
	char line[16];
	for (long round = 0; round < argument_or(argc, argv, 1, 1); round++) {
		for (int i = 2; i + 1 < argc; i += 2) {
			if (strcmp(argv[i], "-") ? run_plugin(argv[i], strtod(argv[i + 1], NULL))
						 : !fgets(line, sizeof(line), stdin))
				return 1;
		}
	}
	return 0;
}
