#include "report/symbols/source.h"

#include "report/symbols/debuginfod.h"
#include "report/symbols/dwarf/places.h"
#include "report/symbols/elf_symbols.h"

#include <fcntl.h>

struct source_file {
	char *path, *symfs;
	struct debug_roots roots;
	const struct notices *notices;
	enum source_status status;
	struct elf_file *binary;

	bool symbols_loaded, dwarf_loaded, download_tried, download_added;
	struct elf_symbols symbols;
	struct elf_file *debug, *downloaded;
	struct dwarf_file *dwarf;
	struct place_index *places;
};

// A debug file has its binary's build id, but neither its code nor its layout.
static bool holds_code(const struct image *image)
{
	GElf_Shdr header;
	for (Elf_Scn *at = NULL; (at = elf_nextscn(image->elf, at));) {
		if (gelf_getshdr(at, &header) && header.sh_flags & SHF_EXECINSTR &&
		    header.sh_type == SHT_NOBITS)
			return false;
	}
	return true;
}

int source_open_binary(const char *symfs, const char *path, const struct build_id *id)
{
	struct debug_roots roots = {-1, symfs};
	AUTO(elf_file) *file = find_at_path(&roots, path, id, holds_code)
				       ?: find_by_build_id(&roots, id, holds_code);
	return file ? fcntl(file->fd, F_DUPFD_CLOEXEC, 0) : -1;
}

static bool is_same(const struct elf_file *file, const struct file_identity *identity)
{
	if (identity->build_id.size)
		return build_id_equal(&file->image->build_id, &identity->build_id);
	return file->size == identity->size && file->inode == identity->inode &&
	       file->modified_ns == identity->modified_ns;
}

static void try_path(struct source_file *file, const char *root,
		     const struct file_identity *identity)
{
	AUTO_FREE char *path = str_printf("%s%s", root, file->path);
	AUTO(elf_file) *found = elf_file_open(path);
	if (found && !is_same(found, identity))
		file->status = SOURCE_CHANGED;
	else if (found && holds_code(found->image))
		file->binary = TAKE(found);
}

static void find_binary(struct source_file *file, const struct file_identity *identity)
{
	if (file->symfs)
		try_path(file, file->symfs, identity);
	if (!file->binary)
		try_path(file, "", identity);
	if (!file->binary)
		file->binary = find_by_build_id(&file->roots, &identity->build_id, holds_code);
	if (!file->binary)
		file->binary = download_file(DOWNLOAD_BINARY, &identity->build_id, file->path,
					     file->notices);
	if (file->binary && !holds_code(file->binary->image))
		elf_file_free(TAKE(file->binary));
	if (file->binary)
		file->status = SOURCE_FOUND;
}

struct source_file *source_file_open(const struct source_search *search, const char *path,
				     const struct file_identity *identity)
{
	struct source_file *file = NEW(struct source_file);
	file->path = str_copy(path);
	file->symfs = search->symfs ? str_copy(search->symfs) : NULL;
	file->roots = (struct debug_roots){-1, file->symfs};
	file->notices = search->notices;
	file->status = SOURCE_MISSING;
	// A bracketed name is no path, and the kernel's offsets are no positions in a file.
	if (*path == '/' && (identity->build_id.size || identity->size))
		find_binary(file, identity);
	return file;
}

void source_file_free(struct source_file *file)
{
	if (!file)
		return;
	place_index_free(file->places);
	dwarf_file_free(file->dwarf);
	elf_symbols_free(&file->symbols);
	elf_file_free(file->downloaded);
	elf_file_free(file->debug);
	elf_file_free(file->binary);
	free(file->symfs);
	free(file->path);
	free(file);
}

enum source_status source_file_status(const struct source_file *file)
{
	return file->status;
}

const struct image *source_file_image(const struct source_file *file)
{
	return file->status == SOURCE_FOUND ? file->binary->image : NULL;
}

// Call after reading from the binary.
static bool still_found(struct source_file *file)
{
	if (file->status == SOURCE_FOUND && !elf_file_unchanged(file->binary))
		file->status = SOURCE_CHANGED;
	return file->status == SOURCE_FOUND;
}

static struct elf_file *fetch_debug_file(void *context, const struct build_id *id)
{
	const struct source_file *file = context;
	return download_file(DOWNLOAD_DEBUG_FILE, id, file->path, file->notices);
}

static struct elf_file *downloaded_debug_file(struct source_file *file)
{
	if (!TAKE_AS(file->download_tried, true))
		file->downloaded = fetch_debug_file(file, &file->binary->image->build_id);
	return file->downloaded;
}

static bool find_function(struct source_file *file, uint64_t offset, struct function *ret)
{
	if (!TAKE_AS(file->symbols_loaded, true)) {
		elf_symbols_load(&file->symbols, file->binary->fd, file->path, &file->roots);
		if (!still_found(file))
			return false;
	}
	return elf_symbols_find(&file->symbols, offset, ret) ||
	       (elf_symbols_read_more(&file->symbols, file->binary->fd, offset) &&
		still_found(file) && elf_symbols_find(&file->symbols, offset, ret));
}

bool source_file_function(struct source_file *file, uint64_t offset, struct function_name *ret,
			  uint64_t *size)
{
	struct function function;
	if (file->status != SOURCE_FOUND)
		return false;
	if (!find_function(file, offset, &function)) {
		if (file->symbols.has_locals || TAKE_AS(file->download_added, true) ||
		    !downloaded_debug_file(file))
			return false;
		elf_symbols_add(&file->symbols, file->binary->image, file->downloaded);
		if (!still_found(file) || !find_function(file, offset, &function))
			return false;
	}
	*ret = (struct function_name){function.name, function.start};
	if (size)
		*size = function.size;
	return true;
}

static void load_dwarf(struct source_file *file)
{
	const struct image *binary = file->binary->image;
	struct elf_file *holder = file->binary;
	if (!has_dwarf(binary))
		holder = file->debug = find_debug_file(&file->roots, file->path, binary, has_dwarf);
	holder = holder ?: downloaded_debug_file(file);
	if (holder)
		file->dwarf = dwarf_file_open(holder, &file->roots,
					      &(struct dwarf_fallback){fetch_debug_file, file});
	if (file->dwarf)
		file->places = place_index_new(file->dwarf, binary);
	still_found(file);
}

bool source_file_has_lines(struct source_file *file)
{
	if (file->status == SOURCE_FOUND && !TAKE_AS(file->dwarf_loaded, true))
		load_dwarf(file);
	return file->status == SOURCE_FOUND && file->places;
}

size_t source_file_places(struct source_file *file, uint64_t offset,
			  const struct source_place **ret)
{
	uint64_t address;
	if (!source_file_has_lines(file) ||
	    !image_offset_to_address(file->binary->image, offset, &address))
		return 0;
	return place_index_find(file->places, address, ret);
}
