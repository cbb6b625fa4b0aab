#include "parse/modifiers.h"

#define LETTERS "ukhGHpPIDeSWbRX"
#define MOST_PRECISE 3

static uint32_t bit_of(char letter)
{
	static const char letters[] = LETTERS;
	const char *found = strchr(letters, letter);
	return found ? 1U << (found - letters) : 0;
}

bool looks_like_modifiers(const char *word)
{
	return !word[strspn(word, LETTERS)];
}

struct error *modifiers_add(struct modifiers *modifiers, const struct token *token)
{
	uint32_t seen = 0;
	for (size_t i = 0; token->text && token->text[i]; i++) {
		char letter = token->text[i];
		struct token here = {token->text, token->source, token->start + i,
				     token->start + i + 1};
		if (!bit_of(letter))
			return error_hint(
				error_at(&here, "unknown modifier '%c' in '%s'", letter,
					 token->text),
				"the modifiers are u k h G H p P I D e S W b R X, and commas separate events");
		if (seen & bit_of(letter))
			return error_hint(error_at(&here, "the modifier '%c' is repeated in '%s'",
						   letter, token->text),
					  "give each letter once; only p may repeat");
		if (letter != 'p')
			seen |= bit_of(letter);
		else if (++modifiers->precise > MOST_PRECISE)
			return error_hint(
				error_at(&here, "the modifier 'p' comes more than three times"),
				"ppp is the most, a group's p included; P asks for the highest that works");
	}
	modifiers->letters |= seen;
	return NULL;
}

struct modifiers modifiers_take_leaders(struct modifiers *modifiers)
{
	struct modifiers taken = {.letters = modifiers->letters & (bit_of('D') | bit_of('e'))};
	modifiers->letters &= ~taken.letters;
	return taken;
}

static bool has(struct modifiers modifiers, char letter)
{
	return modifiers.letters & bit_of(letter);
}

void modifiers_apply(struct modifiers modifiers, struct event *event)
{
	struct perf_event_attr *attr = &event->attr.fields;
	if (has(modifiers, 'u') || has(modifiers, 'k') || has(modifiers, 'h')) {
		event->levels_chosen = true;
		attr->exclude_user = !has(modifiers, 'u');
		attr->exclude_kernel = !has(modifiers, 'k');
		attr->exclude_hv = !has(modifiers, 'h');
	}
	if (has(modifiers, 'G') || has(modifiers, 'H')) {
		event->guest_chosen = true;
		attr->exclude_guest = !has(modifiers, 'G');
		attr->exclude_host = !has(modifiers, 'H');
	}
	if (modifiers.precise)
		attr->precise_ip = modifiers.precise & MOST_PRECISE;
	attr->exclude_idle |= has(modifiers, 'I');
	attr->pinned |= has(modifiers, 'D');
	attr->exclusive |= has(modifiers, 'e');
	event->most_precise |= has(modifiers, 'P');
	event->sample_read |= has(modifiers, 'S');
	event->weak_group |= has(modifiers, 'W');
}
