/* Recognises calls, system calls, outermost frames and signal trampolines by their bytes. */
#include "collectors/stacks/conventions.h"

#include "formats/elf/frame_scan.h"

#include <string.h>
#include <sys/ucontext.h>

#define AROUND 16
#define ENTRY_STUB_BYTES 96 /* ld.so's entry code has no CFI */
#define STARTS_WITH(code, bytes) (memcmp(code, bytes, sizeof(bytes) - 1) == 0)

#define SYSCALL "\x0f\x05"
#define INT_80 "\xcd\x80"
#define RT_SIGRETURN "\x48\xc7\xc0\x0f\x00\x00\x00" SYSCALL
#define END_CONTEXT "\x48\x89\xdc\x48\x8b\x3c\x24" /* mov rsp, rbx; mov rdi, [rsp] */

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

/* makecontext has its function return into the first instruction of libc's code that ends the context. */
static bool is_outermost(const struct image *image, const unsigned char *code, const struct site *site)
{
	if (!site->rule && image_entry(image) && site->displacement - image_entry(image) < ENTRY_STUB_BYTES)
		return true;
	return !site->returned_to && !site->follows_call && site->module->runtime && STARTS_WITH(code, END_CONTEXT);
}

static void replace_rule(struct site *site, struct frame_rule *rule)
{
	frame_rule_free(site->rule);
	site->rule = rule;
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

	if (STARTS_WITH(code, RT_SIGRETURN))
		replace_rule(site, signal_rule());
	else if (is_outermost(image, code, site))
		replace_rule(site, frame_rule_new(FRAME_OUTERMOST, NULL, 0));
	else if (!site->rule)
		site->rule = frame_scan(image, site->displacement, site->returned_to && !site->follows_macro);
}
