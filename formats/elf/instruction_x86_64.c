/* Decodes x86 with Zydis. */
#include "formats/elf/instruction.h"

#include <Zydis/Zydis.h>

/* Decoding from the middle of an instruction falls into step within a few more, so this much lead-in is plenty. */
#define LEAD_IN_BYTES 128

static void start_decoder(ZydisDecoder *decoder, const struct image *image)
{
	if (image_is_32bit(image))
		ZydisDecoderInit(decoder, ZYDIS_MACHINE_MODE_LONG_COMPAT_32, ZYDIS_STACK_WIDTH_32);
	else
		ZydisDecoderInit(decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
}

char *instruction_text(const struct image *image, uint64_t address)
{
	unsigned char code[ZYDIS_MAX_INSTRUCTION_LENGTH];
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction instruction;
	ZydisFormatter formatter;
	ZydisDecoder decoder;
	char text[256];

	start_decoder(&decoder, image);
	size_t size = image_read(image, address, code, sizeof code);
	if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, code, size, &instruction, operands)))
		return NULL;
	ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_INTEL);
	ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
	ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, ZYDIS_PADDING_DISABLED);
	ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_DISP_PADDING, ZYDIS_PADDING_DISABLED);
	ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_IMM_PADDING, ZYDIS_PADDING_DISABLED);
	if (ZYAN_FAILED(ZydisFormatterFormatInstruction(&formatter, &instruction, operands,
							instruction.operand_count_visible, text, sizeof text, address,
							NULL)))
		return NULL;
	return xstrdup(text);
}

bool instruction_before(const struct image *image, uint64_t function, uint64_t end, uint64_t *start)
{
	unsigned char code[LEAD_IN_BYTES];
	size_t size = end - function < sizeof code ? end - function : sizeof code;
	ZydisDecodedInstruction instruction;
	ZydisDecoder decoder;

	if (image_read(image, end - size, code, size) != size)
		return false;
	start_decoder(&decoder, image);
	ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
	for (size_t at = 0; at < size;) {
		ZyanStatus status = ZydisDecoderDecodeInstruction(&decoder, NULL, code + at, size - at, &instruction);
		if (status == ZYDIS_STATUS_NO_MORE_DATA)
			break;
		at += ZYAN_SUCCESS(status) ? instruction.length : 1;
		if (at == size && ZYAN_SUCCESS(status)) {
			*start = end - instruction.length;
			return true;
		}
	}
	return false;
}
