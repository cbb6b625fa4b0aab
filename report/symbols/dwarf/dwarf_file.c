#include "report/symbols/dwarf/dwarf_file.h"

#include "base/text.h"
#include "report/symbols/dwarf/inlines.h"
#include "report/symbols/dwarf/unpack.h"

#include <dwarf.h>
#include <sys/stat.h>

// libdw reads and inflates every section that it knows. These are most of the bytes.
static const char *const unused_sections[] = {
	"loc", "loclists", "macro", "macinfo", "frame", "pubnames", "aranges", "types",
};

static const char *const used_sections[] = {
	"info", "abbrev", "line", "line_str", "str", "str_offsets", "addr", "ranges", "rnglists",
};

static Elf_Scn *debug_section(const struct image *image, const char *name)
{
	AUTO_FREE char *plain = str_printf(".debug_%s", name);
	AUTO_FREE char *packed = str_printf(".zdebug_%s", name);
	return image_section(image, plain, NULL) ?: image_section(image, packed, NULL);
}

bool has_dwarf(const struct image *image)
{
	return debug_section(image, "info") && debug_section(image, "line");
}

// A file of dwz's may hold only strings.
static bool has_strings(const struct image *image)
{
	return debug_section(image, "info") || debug_section(image, "str");
}

// Changes only our copy of the header.
static void hide_section(Elf_Scn *section)
{
	GElf_Shdr header;
	if (!gelf_getshdr(section, &header))
		return;
	header.sh_type = SHT_NOBITS;
	gelf_update_shdr(section, &header);
}

static Dwarf *begin(struct elf_file *file)
{
	for (size_t i = 0; i < ARRAY_LEN(unused_sections); i++)
		hide_section(debug_section(file->image, unused_sections[i]));
	hide_section(image_section(file->image, ".gnu_debugaltlink", NULL));
	Elf_Scn *used[ARRAY_LEN(used_sections)];
	for (size_t i = 0; i < ARRAY_LEN(used); i++)
		used[i] = debug_section(file->image, used_sections[i]);
	unpack_sections(file, used, ARRAY_LEN(used));
	Dwarf *dwarf = dwarf_begin_elf(file->image->elf, DWARF_C_READ, NULL);
	if (dwarf && !elf_file_unchanged(file))
		dwarf_end(TAKE(dwarf));
	return dwarf;
}

// Where a relative path in the file's DWARF starts.
static char *folder_of(const struct elf_file *file)
{
	AUTO_FREE char *link = str_printf("/proc/self/fd/%d", file->fd);
	char *path = realpath(link, NULL);
	if (!path)
		return str_copy("");
	*strrchr(path, '/') = '\0';
	return path;
}

static char *join(const char *folder, const char *path)
{
	return *path == '/' ? str_copy(path) : str_printf("%s/%s", folder, path);
}

static struct elf_file *find_shared_file(const struct elf_file *file,
					 const struct debug_roots *roots,
					 const struct dwarf_fallback *fallback)
{
	struct cursor link = section_bytes(image_section(file->image, ".gnu_debugaltlink", NULL));
	const char *name = cursor_string(&link);
	struct build_id id = {.size = (uint8_t)MIN(cursor_left(&link), MAX_BUILD_ID)};
	if (!id.size)
		return NULL;
	memcpy(id.bytes, link.at, id.size);
	AUTO_FREE char *folder = folder_of(file);
	AUTO_FREE char *path = join(folder, name);
	struct elf_file *found = find_at_path(roots, path, &id, has_strings);
	found = found ?: find_by_build_id(roots, &id, has_strings);
	return found ?: fallback->fetch(fallback->context, &id);
}

struct dwarf_file *dwarf_file_open(struct elf_file *file, const struct debug_roots *roots,
				   const struct dwarf_fallback *fallback)
{
	struct dwarf_file *dwarf = NEW(struct dwarf_file);
	dwarf->file = file;
	dwarf->shared_file = find_shared_file(file, roots, fallback);
	dwarf->dwarf = begin(file);
	if (!dwarf->dwarf) {
		dwarf_file_free(dwarf);
		return NULL;
	}
	if (dwarf->shared_file && (dwarf->shared = begin(dwarf->shared_file)))
		dwarf_setalt(dwarf->dwarf, dwarf->shared);
	return dwarf;
}

void dwarf_file_free(struct dwarf_file *dwarf)
{
	if (!dwarf)
		return;
	dwarf_end(dwarf->dwarf);
	dwarf_end(dwarf->shared);
	elf_file_free(dwarf->shared_file);
	free(dwarf);
}

struct cursor dwarf_file_section(const struct dwarf_file *dwarf, const char *name)
{
	return section_bytes(debug_section(dwarf->file->image, name));
}

static bool is_special_file(const char *folder, const char *name)
{
	AUTO_FREE char *path = join(folder, name);
	struct stat status;
	return !stat(path, &status) && !S_ISREG(status.st_mode);
}

Dwarf_Die dwarf_file_full_unit(const struct dwarf_file *dwarf, Dwarf_Die unit)
{
	const char *name =
		entry_text(&unit, DW_AT_dwo_name) ?: entry_text(&unit, DW_AT_GNU_dwo_name);
	if (!name)
		return unit;
	// libdw tries these two places, and checks the unit's id.
	AUTO_FREE char *folder = folder_of(dwarf->file);
	AUTO_FREE char *build_folder = join(folder, entry_text(&unit, DW_AT_comp_dir) ?: "");
	Dwarf_Die full;
	if (is_special_file(folder, name) || is_special_file(build_folder, name) ||
	    dwarf_cu_info(unit.cu, NULL, NULL, NULL, &full, NULL, NULL, NULL) || !full.addr)
		return unit;
	return full;
}
