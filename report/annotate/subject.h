// Which function is to be annotated, and which samples belong to it.
#pragma once
#include "report/profile.h"

// Its strings are borrowed. Several functions may fit it, such as static ones of one name.
struct annotation_subject {
	const char *name; // "" for all of a file's unnamed code.
	const char *file; // A profile_file's `name`, or NULL for any.
	bool inlined;	  // The copies of it inside other functions.
	bool variants;	  // Its overloads, and the compiler's clones such as NAME.isra.0.
};

// From what the user typed, or the hottest function if that is NULL. May resolve the source.
// Sets `event` to the first selected one that has samples there.
MUST_USE struct error *subject_find(struct profile *profile, const char *symbol, uint32_t *event,
				    struct annotation_subject *ret);
struct annotation_subject subject_of_place(const struct profile *profile, uint32_t id);

#define ALL_PLACES UINT32_MAX

// How many of a frame's places, from the innermost, lie in the subject. May be 0 or ALL_PLACES.
uint32_t subject_depth(const struct profile *profile, const struct annotation_subject *subject,
		       uint32_t frame);
