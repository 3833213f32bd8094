/* Functions that leave in each of the ways that x86-64 allows, written out so that no compiler decides otherwise. */
#pragma once

long plus_one(long number);
long by_jump(long number);
long by_condition(long number); /* leaves by a jump if `number` is odd */
long by_register(long number, long (*next)(long));
long by_memory(long number, long (*const *table)(long));
long by_switch(long number);	/* an indirect jump that stays inside, with no frame */
long by_cold_part(long number); /* returns from its cold part if `number` is odd */
long by_looping(long rounds);	/* jumps to its own first instruction */
long locked_first(long *counter);
long holds_data(void); /* returns the bytes after its return, which look like returns */

#define ASM_FUNCTION(name, body)                                                                                       \
	__asm__(".pushsection .text\n.type " name ", @function\n" name ":\n.cfi_startproc\n" body                      \
		"\n.cfi_endproc\n.size " name ", . - " name "\n.popsection")

ASM_FUNCTION("plus_one", "lea 1(%rdi), %rax; ret");
ASM_FUNCTION("by_jump", "jmp plus_one");
ASM_FUNCTION("by_condition", "test $1, %dil; jnz plus_one; mov %rdi, %rax; ret");
ASM_FUNCTION("by_register", "mov %rsi, %r11; jmp *%r11");
ASM_FUNCTION("by_memory", "mov $1, %ecx; jmp *-8(%rsi, %rcx, 8)");
ASM_FUNCTION("by_switch", "lea .Lcases(%rip), %rax; and $1, %edi; jmp *(%rax, %rdi, 8)\n"
			  ".Leven: mov $2, %eax; ret\n"
			  ".Lodd: mov $3, %eax; ret\n"
			  ".pushsection .data; .Lcases: .quad .Leven, .Lodd; .popsection");
ASM_FUNCTION("by_cold_part", "test $1, %dil; jnz by_cold_part.cold; mov $4, %eax; ret");
ASM_FUNCTION("by_cold_part.cold", "mov $5, %eax; ret");
ASM_FUNCTION("by_looping", "dec %rdi; jg by_looping; mov $6, %eax; ret");
ASM_FUNCTION("locked_first", "lock incq (%rdi); mov $7, %eax; ret");
ASM_FUNCTION("holds_data", "mov 1f(%rip), %eax; ret; 1: .byte 0xc3, 0xc3, 0xc3, 0xc3");
