/* Decodes Go's functions with Zydis. */
#include "collectors/runtimes/go/code.h"

#include <Zydis/Zydis.h>

#define MOST_CODE_BYTES 65536

struct reader {
	const struct image *image;
	uint64_t next, end;
	ZydisDecodedInstruction instruction;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static struct reader reader_of(const struct image *image, const struct go_function *function)
{
	uint64_t size = function->size < MOST_CODE_BYTES ? function->size : MOST_CODE_BYTES;

	return (struct reader){.image = image, .next = function->address, .end = function->address + size};
}

/* Reads on to the next instruction of a kind, and returns its source operand; NULL at the end. */
static const ZydisDecodedOperand *next_source(struct reader *reader, ZydisMnemonic mnemonic)
{
	unsigned char code[ZYDIS_MAX_INSTRUCTION_LENGTH];
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	while (reader->next < reader->end) {
		size_t size = image_read(reader->image, reader->next, code, sizeof code);

		if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, code, size, &reader->instruction, reader->operands)))
			break;
		reader->next += reader->instruction.length;
		if (reader->instruction.mnemonic == mnemonic)
			return &reader->operands[1];
	}
	return NULL;
}

/* 0 unless the operand is relative to the instruction pointer. */
static uint64_t address_of(const struct reader *reader, const ZydisDecodedOperand *operand)
{
	if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || operand->mem.base != ZYDIS_REGISTER_RIP)
		return 0;
	return reader->next + (uint64_t)operand->mem.disp.value;
}

static struct go_references sources_of(const struct image *image, const struct go_function *function,
				       ZydisMnemonic mnemonic)
{
	struct reader reader = reader_of(image, function);
	struct go_references found = {0};
	const ZydisDecodedOperand *source;

	while (found.count < ARRAY_SIZE(found.items) && (source = next_source(&reader, mnemonic)))
		if ((found.items[found.count] = address_of(&reader, source)))
			found.count++;
	return found;
}

struct go_references go_code_references(const struct image *image, const struct go_function *function)
{
	return sources_of(image, function, ZYDIS_MNEMONIC_LEA);
}

struct go_references go_code_loads(const struct image *image, const struct go_function *function)
{
	return sources_of(image, function, ZYDIS_MNEMONIC_MOV);
}

/* The offset is in the load through %fs or, in position-independent code, in the register that was set before it. */
struct go_thread_slot go_code_thread_slot(const struct image *image, const struct go_function *function)
{
	struct reader reader = reader_of(image, function);
	struct go_thread_slot before = {0};

	for (const ZydisDecodedOperand *source; (source = next_source(&reader, ZYDIS_MNEMONIC_MOV));) {
		if (source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
			before = (struct go_thread_slot){.offset = source->imm.value.s};
		else if (source->type != ZYDIS_OPERAND_TYPE_MEMORY || source->mem.segment != ZYDIS_REGISTER_FS)
			before = (struct go_thread_slot){.offset_at = address_of(&reader, source)};
		else if (source->mem.base == ZYDIS_REGISTER_NONE)
			return (struct go_thread_slot){.offset = source->mem.disp.value};
		else
			return before;
	}
	return (struct go_thread_slot){0};
}
