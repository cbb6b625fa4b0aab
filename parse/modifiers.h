// The letters after an event or a group.
#pragma once
#include "parse/event.h"
#include "parse/syntax.h"

// Zeroed means none.
struct modifiers {
	uint32_t letters; // A bit for each letter but p.
	unsigned precise; // The number of p.
};

// Joins the token's letters, if it has any, to those already there.
MUST_USE struct error *modifiers_add(struct modifiers *modifiers, const struct token *token);
// Whether the word holds only modifier letters.
bool looks_like_modifiers(const char *word);
// Removes from a group's modifiers those that reach only its leader, and returns them.
struct modifiers modifiers_take_leaders(struct modifiers *modifiers);
void modifiers_apply(struct modifiers modifiers, struct event *event);
