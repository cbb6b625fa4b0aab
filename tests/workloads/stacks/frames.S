// Never run: the code behind the stacks that tests/unwind/walks.c lays out.
	.text
	.globl _start
#ifdef __x86_64__
_start:
	.cfi_startproc
	.cfi_undefined %rip
	call framed
in_start:
	hlt
	.cfi_endproc
framed:
	.cfi_startproc
	push %rbp
	.cfi_def_cfa_offset 16
	.cfi_offset %rbp, -16
	mov %rsp, %rbp
	.cfi_def_cfa_register %rbp
	call leaf
in_framed:
	pop %rbp
	.cfi_def_cfa %rsp, 8
	ret
	.cfi_endproc
leaf:
	.cfi_startproc
	nop
	ret
	.cfi_endproc
#else
_start:
	.cfi_startproc
	.cfi_undefined x30
	bl framed
in_start:
	brk #0
	.cfi_endproc
framed:
	.cfi_startproc
	hint #25 // paciasp
	.cfi_negate_ra_state
	stp x29, x30, [sp, #-32]!
	.cfi_def_cfa_offset 32
	.cfi_offset x29, -32
	.cfi_offset x30, -24
	mov x29, sp
	bl leaf
in_framed:
	ldp x29, x30, [sp], #32
	.cfi_restore x29
	.cfi_restore x30
	.cfi_def_cfa_offset 0
	hint #29 // autiasp
	.cfi_negate_ra_state
	ret
	.cfi_endproc
leaf:
	.cfi_startproc
	nop
	ret
	.cfi_endproc
stub: // As in a PLT, with no CFI.
	adrp x16, leaf
	ldr x17, [x16]
	add x16, x16, #0
	br x17
#endif
