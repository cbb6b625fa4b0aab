// A whole x86-64 program with an executable stack, as nested functions need. Its loop has a pointer
// into that stack where its unwind table says that the return address is.
	.text
	.globl _start
	.type _start, @function
_start:
	call in_liar
	mov $60, %eax
	xor %edi, %edi
	syscall
	ud2
	.size _start, . - _start

	.type in_liar, @function
in_liar:
	.cfi_startproc
	push %rsp
	mov $200000000, %ecx
1:	dec %ecx
	jnz 1b
	pop %rax
	ret
	.cfi_endproc
	.size in_liar, . - in_liar

	.section .note.GNU-stack, "x", @progbits
