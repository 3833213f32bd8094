/* Recognises calls, system calls, prologues and signal trampolines by their bytes. */
#include "collectors/stacks/conventions.h"

#include <string.h>
#include <sys/ucontext.h>

#define AROUND 16
#define ENTRY_STUB_BYTES 96 /* ld.so's entry code has no CFI */
#define STARTS_WITH(code, bytes) (memcmp(code, bytes, sizeof(bytes) - 1) == 0)

#define SYSCALL "\x0f\x05"
#define INT_80 "\xcd\x80"
#define RT_SIGRETURN "\x48\xc7\xc0\x0f\x00\x00\x00" SYSCALL
#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define PUSH_RBP "\x55"
#define MOV_RBP_RSP "\x48\x89\xe5"
#define ALIGN_STACK "\x48\x83\xec\x08" /* as _init and _fini begin */
#define RET "\xc3"
#define JUMP_THROUGH_SLOT "\xff\x25"

/* The length of an indirect call, from its ModRM and SIB bytes; 0 if it is none. */
static int indirect_call_length(const unsigned char *code)
{
	unsigned mode = code[1] >> 6, base = code[1] & 7;

	if (code[0] != 0xff || (code[1] >> 3 & 7) != 2)
		return 0;
	if (mode == 3)
		return 2;
	bool indexed = base == 4, absolute = mode == 0 && (indexed ? code[2] & 7 : base) == 5;
	return 2 + indexed + (mode == 1 ? 1 : mode == 2 || absolute ? 4 : 0);
}

static bool follows_call(const unsigned char *code)
{
	for (int length = 2; length <= 7; length++)
		if (indirect_call_length(code - length) == length)
			return true;
	return code[-5] == 0xe8;
}

/* The return address lies `above` bytes over the stack pointer. */
static struct frame_rule *frameless_rule(int above)
{
	const struct frame_value values[] = {
		{.target = REGISTER_CFA, .base = REGISTER_SP, .offset = above + 8},
		{.target = REGISTER_IP, .base = REGISTER_CFA, .offset = -8, .load = true},
	};

	return frame_rule_new(FRAME_ASSUMED, values, ARRAY_SIZE(values));
}

struct frame_rule *conventions_frame_pointer(bool is_32bit)
{
	int word = is_32bit ? 4 : 8;
	const struct frame_value values[] = {
		{.target = REGISTER_CFA, .base = REGISTER_FP, .offset = 2 * word},
		{.target = REGISTER_IP, .base = REGISTER_CFA, .offset = -word, .load = true},
		{.target = REGISTER_FP, .base = REGISTER_CFA, .offset = -2 * word, .load = true},
	};

	return frame_rule_new(FRAME_ASSUMED, values, ARRAY_SIZE(values));
}

/* The stack pointer is at the ucontext that the kernel saved. */
static struct frame_rule *signal_rule(void)
{
	static const uint8_t slots[REGISTER_COUNT] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
						      REG_RBP, REG_RSP, REG_R8,	 REG_R9,  REG_R10, REG_R11,
						      REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
	struct frame_value values[1 + REGISTER_COUNT];

	for (unsigned i = 0; i < REGISTER_COUNT; i++) {
		int32_t offset = (int32_t)(offsetof(ucontext_t, uc_mcontext.gregs) + slots[i] * sizeof(greg_t));
		values[1 + i] = (struct frame_value){.target = i, .base = REGISTER_SP, .offset = offset, .load = true};
	}
	values[0] = values[1 + REGISTER_SP];
	values[0].target = REGISTER_CFA;
	return frame_rule_new(FRAME_SIGNAL, values, ARRAY_SIZE(values));
}

/* Where a frame pointer would still be, or already is, the caller's. NULL elsewhere. */
static struct frame_rule *rule_without_cfi(const unsigned char *code, const struct site *site)
{
	/* libc ends clone's CFI just before the system call, since parent and child would need different rules. */
	bool near_macro = site->follows_macro || STARTS_WITH(code, SYSCALL) || STARTS_WITH(code - 5, SYSCALL) ||
			  STARTS_WITH(code - 7, SYSCALL);

	if (near_macro && site->module->runtime)
		return frameless_rule(0);
	if (site->returned_to)
		return NULL;
	if (STARTS_WITH(code - 1, PUSH_RBP MOV_RBP_RSP))
		return frameless_rule(8);
	if (STARTS_WITH(code, ENDBR64) || STARTS_WITH(code, PUSH_RBP MOV_RBP_RSP) || STARTS_WITH(code, RET) ||
	    STARTS_WITH(code, ALIGN_STACK "\x48") || STARTS_WITH(code, JUMP_THROUGH_SLOT))
		return frameless_rule(0);
	return NULL;
}

void conventions_apply(const struct image *image, struct site *site)
{
	unsigned char bytes[2 * AROUND] = {0}, *code = bytes + AROUND;

	if (image_read(image, site->displacement - AROUND, bytes, sizeof bytes) <= AROUND) {
		/* It is at the very start of its segment. */
		for (int before = AROUND - 1; before >= 0; before--)
			if (image_read(image, site->displacement - before, code - before, AROUND + before))
				break;
	}
	site->follows_call = follows_call(code);
	site->follows_macro = STARTS_WITH(code - 2, SYSCALL) || STARTS_WITH(code - 2, INT_80);

	if (STARTS_WITH(code, RT_SIGRETURN)) {
		frame_rule_free(site->rule);
		site->rule = signal_rule();
	} else if (!site->rule && image_entry(image) && site->displacement - image_entry(image) < ENTRY_STUB_BYTES) {
		site->rule = frame_rule_new(FRAME_OUTERMOST, NULL, 0);
	} else if (!site->rule && !image_is_32bit(image)) {
		site->rule = rule_without_cfi(code, site);
	}
}
