// A file that holds code. A frame is one of these and an offset, never a run-time address.
#pragma once
#include "base/image.h"

// The numbers are stored in traces.
enum code_kind {
	CODE_UNKNOWN = 0, // "[unknown]": no mapping was there. Offsets are 0.
	CODE_ELF = 1,	  // Offsets are positions in the file.
	CODE_VDSO = 2,	  // "[vdso]": as ELF, with no file on disk.
	CODE_KERNEL = 3,  // "[kernel.kallsyms]": offsets from _text.
	CODE_MODULE = 4,  // "[name]": offsets from the module's start.
	CODE_JIT = 5,	  // "[JIT] tid PID": one process's anonymous code. Offsets are addresses.
	CODE_OFF_CPU = 6, // "[off-cpu]": the innermost frame of blocked time. Offsets are 0.
	CODE_KINDS
};

// Enough to tell later whether a file on disk is the one that ran: the build id if it has one,
// else the other three. All zero if the file was never seen.
struct file_identity {
	struct build_id build_id;
	uint64_t size, inode, modified_ns;
};

// Where a process's runtime may describe its JIT code.
struct jit_source {
	int tmp_fd;	     // The process's /tmp, or -1.
	uint32_t own_pid;    // Its pid as it sees it.
	uint32_t uid;	     // Who may own its perf map.
	uint64_t started_ns; // Real time. A map last written before this is an earlier process's.
	_Atomic int dump_fd; // Its jitdump, from when it is mapped; -1 before.
};

// Owned by the recorder, which keeps it in place until it has called trace_writer_forget().
struct code_file {
	enum code_kind kind;
	uint32_t serial; // Never reused in a recording, and never 0.
	char *path;	 // As the process saw it, or the bracketed name above.
	struct file_identity identity;

	// ELF and vDSO: the content that ran, or -1. Shared by threads, so use pread. Whatever is
	// read counts only if code_file_unchanged() holds afterwards.
	int fd;
	uint64_t fd_size, fd_modified_ns;
	int root_fd; // The process's root if it is not ours, for debug files; else -1.

	// Kernel and module: the run-time address of offset 0, or 0 if no name may be looked up
	// because addresses are hidden or the kernel is not the running one. Never stored.
	uint64_t kernel_base;
	struct jit_source jit;

	void *names; // The namer's, used on the writer's thread alone.
};

// False once the file behind `fd` has been rewritten in place.
bool code_file_unchanged(const struct code_file *file);

struct raw_frame {
	struct code_file *file;
	uint64_t offset; // In a caller, the return address less one: a place inside the call.
};

struct function_name {
	const char *symbol; // As in the symbol table: mangled. Good until the namer's next call.
	uint64_t start;	    // The offset of the function's first byte.
};

// How the writer gets names, which are report/'s job.
struct namer {
	// False if no function is known to cover the offset. `time_ns` matters for JIT code only.
	bool (*name)(void *context, struct code_file *file, uint64_t offset, uint64_t time_ns,
		     struct function_name *ret);
	// Frees `file->names`.
	void (*forget)(void *context, struct code_file *file);
	void *context;
	// For JIT code; may be NULL. At times that have the same edition, name() gives the same
	// answers. 0 promises nothing.
	uint32_t (*edition)(void *context, struct code_file *file, uint64_t time_ns);
};
