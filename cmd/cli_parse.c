// Runs argp for a command: its help, and what is said about a wrong call.
#include "base/text.h"
#include "cmd/cli.h"

#define KEY_USAGE 0x1000

// argp's own help would put the examples after the usage line.
_Noreturn static void print_help(const struct argp_state *state, bool whole)
{
	if (whole) {
		argp_state_help(state, stdout, ARGP_HELP_PRE_DOC);
		putchar('\n');
	}
	argp_state_help(state, stdout, whole ? ARGP_HELP_SHORT_USAGE : ARGP_HELP_USAGE);
	if (whole) {
		putchar('\n');
		argp_state_help(state, stdout, ARGP_HELP_LONG | ARGP_HELP_POST_DOC);
	}
	exit(cli_finish_output());
}

// NULL if nothing is close, or if the word is an option as it stands or the start of one.
static const char *meant_option(const struct argp *root, const char *word)
{
	AUTO_FREE char *name = str_copy_n(word, strcspn(word, "="));
	struct suggestion suggestion = {.word = name};
	AUTO_FREE_VEC VEC(struct argp) tables = {};
	vec_push(&tables, *root);
	for (size_t i = 0; i < tables.len; i++) {
		struct argp table = tables.items[i];
		for (const struct argp_child *child = table.children; child && child->argp; child++)
			vec_push(&tables, *child->argp);
		for (const struct argp_option *option = table.options;
		     option && (option->name || option->key || option->doc); option++) {
			if (option->name && starts_with(option->name, name))
				return NULL;
			// The opposite of an option is close in spelling only.
			if (option->name &&
			    starts_with(option->name, "no") == starts_with(name, "no"))
				suggestion_consider(&suggestion, option->name);
		}
	}
	return suggestion.best;
}

// getopt has said what is wrong.
_Noreturn static void refuse_option(const struct argp_state *state)
{
	const char *word = state->argv[MAX(state->next, 1) - 1];
	const char *meant =
		starts_with(word, "--") ? meant_option(state->root_argp, word + 2) : NULL;
	if (meant)
		fprintf(stderr, "hint: did you mean --%s?\n", meant);
	else
		fprintf(stderr, "hint: `%s --help` lists the options\n", state->name);
	exit(argp_err_exit_status);
}

static error_t parse_root(int key, char *argument, struct argp_state *state)
{
	(void)argument;
	const struct option_set *sets = state->input;
	switch (key) {
	case ARGP_KEY_INIT:
		// Without it argp adds nothing to getopt's message, and does not exit.
		state->err_stream = NULL;
		for (size_t i = 0; sets[i].argp; i++)
			state->child_inputs[i] = sets[i].input;
		return 0;
	case ARGP_KEY_ERROR:
		refuse_option(state);
	case 'h':
	case '?':
	case KEY_USAGE:
		print_help(state, key != KEY_USAGE);
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static error_t refuse_argument(int key, char *argument, struct argp_state *state)
{
	if (key == ARGP_KEY_ARG)
		cli_check(NULL, error_hint(error_new("'%s' is not an option", argument),
					   "`%s --help` lists them", state->name));
	return ARGP_ERR_UNKNOWN;
}

void cli_parse_sets(const struct option_set *sets, int argc, char **argv, int wrong_call)
{
	static const struct argp_option help_options[] = {
		{"help", 'h', NULL, 0, "Show this help", -1},
		{NULL, '?', NULL, OPTION_ALIAS | OPTION_HIDDEN, NULL, 0},
		{"usage", KEY_USAGE, NULL, OPTION_HIDDEN, NULL, 0},
		{},
	};
	static const struct argp last_resort = {.parser = refuse_argument};
	AUTO_FREE_VEC VEC(struct argp_child) children = {};
	for (const struct option_set *set = sets; set->argp; set++)
		vec_push(&children, (struct argp_child){.argp = set->argp});
	vec_push(&children, (struct argp_child){.argp = &last_resort});
	vec_push(&children, (struct argp_child){});
	argp_err_exit_status = wrong_call;
	argp_parse(&(struct argp){help_options, parse_root, .children = children.items}, argc, argv,
		   ARGP_IN_ORDER | ARGP_NO_HELP, NULL, (void *)sets);
}

void cli_parse(const struct argp *argp, int argc, char **argv, int wrong_call, void *options)
{
	cli_parse_sets((struct option_set[]){{argp, options}, {}}, argc, argv, wrong_call);
}

void cli_check(const char *option, struct error *error)
{
	if (error)
		exit(cli_fail(option ? error_prefix(error, "%s", option) : error,
			      argp_err_exit_status));
}
