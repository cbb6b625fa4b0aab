#include "tests/symbols/lookup.h"

#include "base/clock.h"
#include "report/symbols/elf_file.h"

#include <fcntl.h>
#include <sys/stat.h>

static struct namer *namer;
static VEC(struct code_file *) code_files;
static VEC(struct source_file *) source_files;

void lookup_leave(void)
{
	vec_for(file, &code_files) {
		namer->forget(namer->context, *file);
		close_guard(&(*file)->fd);
	}
	vec_for(file, &source_files)
		source_file_free(*file);
	namer_free(namer);
	scratch_leave();
}

static char *absolute(const char *path)
{
	AUTO_FREE char *folder = get_current_dir_name();
	return until_test_end(strchr("/[", *path) ? str_copy(path)
						  : str_printf("%s/%s", folder, path));
}

struct file_identity lookup_identity(const char *path)
{
	AUTO(elf_file) *file = elf_file_open(path);
	return file ? (struct file_identity){file->image->build_id, file->size, file->inode,
					     file->modified_ns}
		    : (struct file_identity){};
}

struct code_file *lookup_code_of_kind(enum code_kind kind, const char *path)
{
	namer = namer ?: namer_new(NULL);
	struct code_file *file = until_test_end(NEW(struct code_file));
	*file = (struct code_file){kind, .path = absolute(path), .fd = -1, .root_fd = -1,
				   .jit = {.tmp_fd = -1, .dump_fd = -1}};
	vec_push(&code_files, file);
	return file;
}

struct code_file *lookup_code(const char *path)
{
	struct code_file *file = lookup_code_of_kind(CODE_ELF, path);
	struct stat status = {};
	file->fd = open(path, O_RDONLY | O_CLOEXEC);
	cr_assert(!fstat(file->fd, &status), "cannot open %s", path);
	file->fd_size = (uint64_t)status.st_size;
	file->fd_modified_ns = timespec_ns(status.st_mtim);
	return file;
}

struct source_file *lookup_source(const char *path, struct file_identity identity,
				  const struct source_search *search)
{
	vec_push(&source_files,
		 source_file_open(search ?: &(struct source_search){}, absolute(path), &identity));
	return vec_last(&source_files);
}

const char *lookup_name_at_time(struct code_file *file, uint64_t offset, uint64_t time_ns)
{
	struct function_name name;
	if (!namer->name(namer->context, file, offset, time_ns, &name))
		return "";
	cr_assert(*name.symbol && name.start <= offset);
	return name.symbol;
}

uint32_t lookup_edition(struct code_file *file, uint64_t time_ns)
{
	return namer->edition(namer->context, file, time_ns);
}

const char *lookup_source_name(struct source_file *file, uint64_t offset)
{
	struct function_name name;
	return source_file_function(file, offset, &name, NULL) ? name.symbol : "";
}

uint64_t lookup_offset_of_address(const char *path, uint64_t address)
{
	AUTO(elf_file) *file = elf_file_open(path);
	uint64_t offset = 0;
	cr_assert(file && image_address_to_offset(file->image, address, &offset),
		  "%s has nothing at %#lx", path, address);
	return offset;
}

uint64_t lookup_offset(const char *path, const char *symbol)
{
	const char *found = shell_ok("llvm-nm %s | awk '$3 == \"%s\"'", path, symbol).out;
	cr_assert(*found, "%s has no %s", path, symbol);
	return lookup_offset_of_address(path, strtoull(found, NULL, 16));
}

uint64_t lookup_build_split(const char *flags)
{
	need_program("llvm-nm");
	shell_ok("gcc -O2 -g -rdynamic -Wl,--build-id %s " SYMBOL_SOURCES "/stripped.c -o full && "
		 "objcopy --only-keep-debug full app.debug && strip full -o app",
		 flags);
	return lookup_offset("full", "hidden");
}

const char *lookup_build_id_stem(const char *path)
{
	struct file_identity identity = lookup_identity(path);
	struct build_id_text hex = build_id_format(&identity.build_id);
	return until_test_end(str_printf(".build-id/%.2s/%s", hex.text, hex.text + 2));
}
