#include "report/symbols/namer.h"

#include "report/symbols/elf_symbols.h"
#include "report/symbols/jit/jit.h"
#include "report/symbols/kernel.h"
#include "report/symbols/kernel_cache.h"
#include "report/symbols/unsized.h"

struct symbol_namer {
	struct namer namer;
	char *symfs;
	struct kallsyms kallsyms;
};

static bool name_elf(struct symbol_namer *namer, struct code_file *file, uint64_t offset,
		     struct function *ret)
{
	if (file->fd < 0)
		return false;
	struct elf_symbols *symbols = file->names;
	bool first = !symbols;
	if (first) {
		file->names = symbols = NEW(struct elf_symbols);
		elf_symbols_load(symbols, file->fd, file->path,
				 &(struct debug_roots){file->root_fd, namer->symfs});
		if (file->kind == CODE_VDSO)
			name_jump_targets(&symbols->table, file->fd);
	}
	if (first && !code_file_unchanged(file))
		elf_symbols_free(symbols);
	if (elf_symbols_find(symbols, offset, ret))
		return true;
	if (!elf_symbols_read_more(symbols, file->fd, offset))
		return false;
	if (!code_file_unchanged(file))
		elf_symbols_free(symbols);
	return elf_symbols_find(symbols, offset, ret);
}

static bool name_kernel(struct symbol_namer *namer, struct code_file *file, uint64_t offset,
			struct function *ret)
{
	if (!file->kernel_base)
		return false;
	struct symbol_table *table = file->names;
	if (!table) {
		file->names = table = NEW(struct symbol_table);
		if (file->kind == CODE_MODULE) {
			kallsyms_read_module(&namer->kallsyms, file->path, file->kernel_base,
					     table);
		} else if (!kernel_cache_load(&file->identity.build_id, table)) {
			kallsyms_read_kernel(&namer->kallsyms, table);
			kernel_cache_store(&file->identity.build_id, table);
		}
	}
	return symbol_table_find(table, offset, ret);
}

static struct jit_names *jit_names_of(struct code_file *file)
{
	return file->names = file->names ?: jit_names_new(&file->jit);
}

static uint32_t edition(void *context, struct code_file *file, uint64_t time_ns)
{
	(void)context;
	return jit_names_edition(jit_names_of(file), time_ns);
}

static bool name(void *context, struct code_file *file, uint64_t offset, uint64_t time_ns,
		 struct function_name *ret)
{
	if (file->kind == CODE_JIT)
		return jit_names_find(jit_names_of(file), offset, time_ns, ret);
	struct function function;
	bool found = false;
	if (file->kind == CODE_ELF || file->kind == CODE_VDSO)
		found = name_elf(context, file, offset, &function);
	else if (file->kind == CODE_KERNEL || file->kind == CODE_MODULE)
		found = name_kernel(context, file, offset, &function);
	if (found)
		*ret = (struct function_name){function.name, function.start};
	return found;
}

static void forget(void *context, struct code_file *file)
{
	(void)context;
	if (!file->names)
		return;
	if (file->kind == CODE_JIT)
		jit_names_free(TAKE(file->names));
	else if (file->kind == CODE_ELF || file->kind == CODE_VDSO)
		elf_symbols_free(file->names);
	else
		symbol_table_free(file->names);
	free(TAKE(file->names));
}

struct namer *namer_new(const char *symfs)
{
	struct symbol_namer *namer = NEW(struct symbol_namer);
	namer->namer = (struct namer){name, forget, namer, edition};
	namer->symfs = symfs ? str_copy(symfs) : NULL;
	namer->kallsyms.path = "/proc/kallsyms";
	return &namer->namer;
}

void namer_free(struct namer *namer)
{
	if (!namer)
		return;
	struct symbol_namer *whole = namer->context;
	kallsyms_free(&whole->kallsyms);
	free(whole->symfs);
	free(whole);
}
