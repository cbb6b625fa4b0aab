// Function names that stay the same from one build or run to the next.
#pragma once
#include "report/profile.h"

// Zeroed is ready to learn. A name that it gives is good until the next call.
struct stable_names {
	struct string_pool seen; // The names of overloaded functions come first.
	size_t overloaded;
	struct buffer text;
};

// A profile gives parameters only to the overloads that it has itself met, so show it every
// profile before asking for a function's name.
void stable_names_learn(struct stable_names *names, const struct profile *profile);
void stable_names_free(struct stable_names *names);

// Without Rust's hash, and without the suffixes of a compiler's clones and parts.
const char *stable_name(struct stable_names *names, const char *name);
// Offsets move with every build, so all unnamed code of a file is "[unnamed]".
const char *stable_function_name(struct stable_names *names, const struct profile *profile,
				 uint32_t id);
