// Frames that no compiler makes, for shapes.c.
#ifdef __x86_64__
#define FUNCTION(name) .globl name; .type name, @function; .p2align 4; name:
#define END(name) .size name, . - name

	.text
// Holds its return address in a register, as vfork does.
FUNCTION(in_popped_return)
	.cfi_startproc
	pop %rsi
	.cfi_adjust_cfa_offset -8
	.cfi_register %rip, %rsi
1:	dec %rdi
	jnz 1b
	push %rsi
	.cfi_adjust_cfa_offset 8
	.cfi_offset %rip, -8
	ret
	.cfi_endproc
END(in_popped_return)

// Its frame is found through rbx, which the function that it calls saves and spoils.
FUNCTION(in_rbx_frame)
	.cfi_startproc
	push %rbx
	.cfi_adjust_cfa_offset 8
	.cfi_offset %rbx, -16
	mov %rsp, %rbx
	.cfi_def_cfa_register %rbx
	and $-128, %rsp
	call in_rbx_spoiler
	mov %rbx, %rsp
	.cfi_def_cfa_register %rsp
	pop %rbx
	.cfi_adjust_cfa_offset -8
	ret
	.cfi_endproc
END(in_rbx_frame)

FUNCTION(in_rbx_spoiler)
	.cfi_startproc
	push %rbx
	.cfi_adjust_cfa_offset 8
	.cfi_offset %rbx, -16
	xor %ebx, %ebx
	call *%rdi
	pop %rbx
	.cfi_adjust_cfa_offset -8
	ret
	.cfi_endproc
END(in_rbx_spoiler)

// The rest have no CFI.
FUNCTION(in_bare_leaf)
1:	dec %rdi
	jnz 1b
	ret
END(in_bare_leaf)

// Uses rbp for data.
FUNCTION(in_bare_pusher)
	push %rbp
	push %rbx
	sub $24, %rsp
	mov $12345, %ebp
	call *%rdi
	add $24, %rsp
	pop %rbx
	pop %rbp
	ret
END(in_bare_pusher)

// Its frame pointer does not lie next to its return address.
FUNCTION(in_bare_framed)
	push %rbx
	push %rbp
	mov %rsp, %rbp
	and $-64, %rsp
	call *%rdi
	leave
	pop %rbx
	ret
END(in_bare_framed)

// Copied into anonymous memory: a function and its tail call as V8 writes them, and a function as
// HotSpot does.
	.section .rodata
	.globl jit_template, jit_template_end
jit_template:
	push %rbp
	mov %rsp, %rbp
	push %rdi
	push %rdi
	call 1f
	mov (%rbp), %rbp
	add $24, %rsp
	jmp 2f
2:	push %rbp
	mov %rsp, %rbp
	mov %rbp, %rsp
	pop %rbp
	ret
1:	sub $0x18, %rsp
	mov %rbp, 0x10(%rsp)
	mov %rsp, %rbp
	add $0x10, %rbp
	call *%rdi
	add $0x10, %rsp
	pop %rbp
	ret
jit_template_end:
#endif
	.section .note.GNU-stack, "", %progbits
