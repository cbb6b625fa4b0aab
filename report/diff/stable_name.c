#include "report/diff/stable_name.h"

#include "base/text.h"
#include "report/symbols/demangle.h"

#define HASH_DIGITS 16

static size_t without_number(const char *name, size_t length)
{
	size_t at = length;
	while (at && name[at - 1] >= '0' && name[at - 1] <= '9')
		at--;
	return at > 1 && at < length && name[at - 1] == '.' ? at - 1 : length;
}

// Such as ".cold" or ".isra.0". Gives `length` if there is none.
static size_t without_suffix(const char *name, size_t length)
{
	static const char *const suffixes[] = {
		".isra", ".part",   ".constprop",   ".cold",	   ".lto_priv",
		".llvm", ".__uniq", ".specialized", ".localalias", ".__part",
	};
	size_t end = without_number(name, length);
	for (size_t i = 0; i < ARRAY_LEN(suffixes); i++) {
		size_t size = strlen(suffixes[i]);
		if (end > size && !memcmp(name + end - size, suffixes[i], size))
			return end - size;
	}
	return length;
}

static void remove_hash(struct buffer *text, const char *before, const char *after)
{
	size_t size = strlen(before) + HASH_DIGITS + strlen(after);
	if (text->len <= size)
		return;
	const char *tail = buffer_string(text) + text->len - size;
	if (starts_with(tail, before) && ends_with(tail, after) &&
	    strspn(tail + strlen(before), "0123456789abcdef") == HASH_DIGITS) {
		text->len -= size;
		buffer_add_text(text, after);
	}
}

const char *stable_name(struct stable_names *names, const char *name)
{
	size_t length = strlen(name);
	for (size_t shorter; (shorter = without_suffix(name, length)) < length;)
		length = shorter;
	names->text.len = 0;
	buffer_add(&names->text, name, length);
	remove_hash(&names->text, "::h", "");
	remove_hash(&names->text, "17h", "E"); // With --no-demangle.
	return buffer_string(&names->text);
}

void stable_names_learn(struct stable_names *names, const struct profile *profile)
{
	vec_for(function, &profile->functions) {
		if (!strchr(function->name, '('))
			continue;
		AUTO_FREE char *bare = demangle(function->symbol, false);
		if (bare && strcmp(bare, function->name) != 0)
			string_pool_intern(&names->seen, stable_name(names, bare));
	}
	names->overloaded = names->seen.strings.len;
}

const char *stable_function_name(struct stable_names *names, const struct profile *profile,
				 uint32_t id)
{
	const struct profile_function *function = &profile->functions.items[id];
	const struct profile_file *file = &profile->files.items[function->file];
	if (!*function->symbol)
		return file->kind == CODE_UNKNOWN || file->kind == CODE_OFF_CPU ? file->name
										: "[unnamed]";
	const char *name = stable_name(names, function->name);
	if (!names->overloaded || string_pool_intern(&names->seen, name) >= names->overloaded)
		return name;
	AUTO_FREE char *full = demangle(function->symbol, true);
	return full ? stable_name(names, full) : name;
}

void stable_names_free(struct stable_names *names)
{
	string_pool_free(&names->seen);
	buffer_free(&names->text);
}
