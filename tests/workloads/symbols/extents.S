// Symbols with and without sizes. Nothing here runs; the tests know each byte's position.
	.text
	.globl sized, with_entry, bare, outer
	.type sized, @function
sized:	.fill 8, 1, 0x90
label:	.fill 8, 1, 0x90
	.size sized, 16
	.fill 16, 1, 0xcc		// Belongs to no function.

with_entry:
	.cfi_startproc
	.fill 16, 1, 0x90
	.cfi_endproc
	.fill 16, 1, 0xcc		// Past its unwind entry.

bare:	.fill 16, 1, 0x90
	.cfi_startproc			// A function whose symbol is gone.
	.fill 16, 1, 0x90
	.cfi_endproc

	.type outer, @function
	.type inner, @function
outer:	.fill 8, 1, 0x90
inner:	.fill 8, 1, 0x90
	.size inner, 8
	.fill 8, 1, 0x90
	.size outer, 24

	.macro function name, binding, size
	\binding \name
	.type \name, @function
\name:
	.size \name, \size
	.endm

	function a, .local, 8
	function __libc_allocate, .globl, 8
	function allocate64, .weak, 8
	function allocate, .weak, 8
	.fill 8, 1, 0x90
	function idx, .weak, 8
	function find_char, .globl, 8
	.fill 8, 1, 0x90
	function old_version, .local, 8
	function implementation, .globl, 8
	.symver implementation, versioned@@V1
	.fill 8, 1, 0x90

	// As in the vDSO: one body with one way in, and one with two.
	function only_jump, .globl, 5
	{disp32} jmp 1f
	function first_jump, .globl, 5
	{disp32} jmp 2f
	function second_jump, .globl, 5
	{disp32} jmp 2f
1:	.cfi_startproc
	.fill 16, 1, 0x90
	.cfi_endproc
2:	.cfi_startproc
	.fill 16, 1, 0x90
	.cfi_endproc

	.section .note.GNU-stack, "", @progbits
