// `prec flame`: what the page and the static picture are both drawn from.
#pragma once
#include "report/call_paths.h"
#include "report/diff/matching.h"

#include <stdio.h>

enum flame_kind {
	FLAME_USER,
	FLAME_INLINED,
	FLAME_KERNEL,
	FLAME_JIT,
	FLAME_OFF_CPU,
	FLAME_UNKNOWN,
	FLAME_THREAD,
	FLAME_KINDS
};

// Functions of a kind spread over `hues` degrees, so that neighbours differ.
struct flame_color {
	const char *name;
	unsigned hue, hues, saturation;
};

extern const struct flame_color flame_colors[FLAME_KINDS];

#define FLAME_HUE_MORE 4
#define FLAME_HUE_LESS 214
// A change in fewer samples than about this stays pale.
#define FLAME_FAINT_SAMPLES 20

// It has no padding.
struct flame_function {
	const char *name, *file;
	uint64_t kind;
};

DEFINE_SET(flame_function_set, struct flame_function)

// Borrows the profiles.
struct flame {
	const struct profile *profiles[SIDES]; // The old one only in a comparison.
	struct matching *matching;	       // Likewise.
	const char *title;
	VEC(struct event_pair) events; // Those with samples come first.
	struct flame_function_set functions;
	struct string_pool notes;
};

enum flame_format {
	FLAME_PAGE,
	FLAME_SVG,
};

MUST_USE struct error *flame_format_parse(const char *text, enum flame_format *ret);
MUST_USE struct error *flame_format_of(const char *path, enum flame_format *ret);

// What a profile must be loaded with.
static inline unsigned flame_needs(enum flame_format format, enum side side)
{
	return NEED_STACKS | (format == FLAME_PAGE && side == SIDE_NEW ? NEED_SAMPLES : 0);
}

// `old` and `title` may be NULL. Fails if there are two profiles that cannot be compared.
MUST_USE struct error *flame_new(const struct profile *old, const struct profile *new,
				 const char *title, enum flame_format format, struct flame **ret);
void flame_free(struct flame *flame);
DEFINE_AUTO(flame)

// Both give an id in `functions`, and may add to them.
uint32_t flame_place_function(struct flame *flame, enum side side, uint32_t id);
// The frame that a thread's stacks start from: its name, or in a comparison one for all.
uint32_t flame_thread_function(struct flame *flame, enum side side, uint32_t thread);

// The node of a call tree that stands for all samples. In a comparison that is its only group.
static inline uint32_t flame_root(const struct flame *flame, size_t node_count)
{
	return flame->matching && node_count > 1 ? CALL_ROOT + 1 : CALL_ROOT;
}

// A failure stays in the file's error flag.
void flame_write_page(struct flame *flame, FILE *file);
void flame_write_svg(struct flame *flame, FILE *file);

// Printable, and safe as the text of an HTML or XML element.
void markup_add_text(struct buffer *out, const char *text);
