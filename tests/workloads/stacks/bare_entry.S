// A whole x86-64 program without unwind tables, whose entry pops the number of its arguments.
	.text
	.globl _start
	.type _start, @function
_start:
	pop %rsi
	and $-16, %rsp
	xor %ebp, %ebp
	call in_loop
	mov $60, %eax
	xor %edi, %edi
	syscall
	ret
	.size _start, . - _start

	.type in_loop, @function
in_loop:
	mov $200000000, %ecx
1:	dec %ecx
	jnz 1b
	ret
	.size in_loop, . - in_loop

	.section .note.GNU-stack, "", @progbits
