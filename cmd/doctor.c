#include "sample/doctor.h"
#include "cmd/cli.h"
#include "cmd/commands.h"
#include "report/json.h"

#define TOPIC_WIDTH 16

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	(void)argument;
	if (key != 'j')
		return ARGP_ERR_UNKNOWN;
	*(bool *)state->input = true;
	return 0;
}

static const struct argp argp = {
	.options =
		(const struct argp_option[]){
			{"json", 'j', NULL, 0, "Print the findings as JSON", 0}, {}},
	.parser = parse_option,
	.doc = "Examples:\n"
	       "  prec doctor\n"
	       "  sudo prec doctor\n\n"
	       "Tries what this machine and user can do, and names the least that would lift each limit. "
	       "It changes nothing.",
};

static void add_line(struct buffer *out, const char *state, const char *topic, const char *text)
{
	buffer_printf(out, "%-9s%-*s", state, TOPIC_WIDTH, topic);
	text_add_printable(out, text);
	buffer_add_char(out, '\n');
}

static void add_text(struct buffer *out, const struct findings *findings)
{
	vec_for(finding, findings) {
		add_line(out, finding->limited ? "limited" : "ok", finding->topic, finding->text);
		if (finding->remedy)
			add_line(out, "", "  to lift it:", finding->remedy);
	}
}

static void add_json(struct buffer *out, const struct findings *findings)
{
	json_open(out, NULL, '[');
	vec_for(finding, findings) {
		json_break_line(out);
		json_open(out, NULL, '{');
		json_put_string(out, "topic", finding->topic);
		json_put_bool(out, "limited", finding->limited);
		json_put_string(out, "text", finding->text);
		json_put_string(out, "remedy", finding->remedy);
		json_close(out, '}');
	}
	buffer_add_text(out, "]\n");
}

int command_doctor(int argc, char **argv)
{
	bool json = false;
	cli_parse(&argp, argc, argv, EXIT_WRONG_CALL, &json);
	CLEANUP(findings_free) struct findings findings = doctor_examine();
	AUTO_BUFFER out = {};
	(json ? add_json : add_text)(&out, &findings);
	output_flush(&out, stdout);
	return cli_finish_output();
}
