/* Unpacks MySQL's compressed packets, each of which stands alone, and passes on as much as can be seen of each. */
#include "collectors/protocols/mysql.h"

#include "formats/base/memory.h"

#include <sys/param.h>
#include <zstd.h>

#define ZLIB_CONST
#include <zlib.h>

#define PACKED_BYTES_READ (17 << 10) /* a server's buffer holds 16 KiB */
#define UNPACKED_BYTES_READ (64 << 10)
#define ZSTD_WINDOW_BITS 22 /* bounds what a frame can make the decoder allocate */

struct direction {
	struct held held;
	uint64_t owed;	 /* packed bytes */
	uint32_t unread; /* unpacked bytes that have not been passed on */
	uint8_t step;
	bool packed;
};

struct mysql_compression {
	struct direction directions[2]; /* received, and sent */
	size_t *room;
};

struct mysql_inflaters {
	z_stream zlib;
	ZSTD_DCtx *zstd;
	char unpacked[UNPACKED_BYTES_READ];
};

struct mysql_compression *mysql_compression_new(size_t *room)
{
	struct mysql_compression *compression = xcalloc(1, sizeof *compression);

	compression->room = room;
	return compression;
}

void mysql_compression_free(struct mysql_compression *compression)
{
	for (size_t i = 0; compression && i < ARRAY_SIZE(compression->directions); i++)
		held_clear(&compression->directions[i].held, compression->room);
	free(compression);
}

static struct mysql_inflaters *inflaters_new(void)
{
	struct mysql_inflaters *inflaters = xcalloc(1, sizeof *inflaters);

	inflaters->zstd = ZSTD_createDCtx();
	if (!inflaters->zstd || inflateInit(&inflaters->zlib) != Z_OK)
		out_of_memory();
	ZSTD_DCtx_setParameter(inflaters->zstd, ZSTD_d_windowLogMax, ZSTD_WINDOW_BITS);
	return inflaters;
}

void mysql_inflaters_free(struct mysql_inflaters *inflaters)
{
	if (!inflaters)
		return;
	inflateEnd(&inflaters->zlib);
	ZSTD_freeDCtx(inflaters->zstd);
	free(inflaters);
}

/* The start of what is packed, which may be cut short. It is empty if that is malformed. */
static struct span unpack(struct mysql_shared *shared, struct span packed, size_t length)
{
	struct mysql_inflaters *inflaters = shared->inflaters = shared->inflaters ?: inflaters_new();
	ZSTD_outBuffer out = {inflaters->unpacked, MIN(length, sizeof inflaters->unpacked), 0};
	z_stream *zlib = &inflaters->zlib;

	if (mysql_number(packed, 0, 4) == ZSTD_MAGICNUMBER) {
		ZSTD_DCtx_reset(inflaters->zstd, ZSTD_reset_session_only);
		size_t result =
			ZSTD_decompressStream(inflaters->zstd, &out, &(ZSTD_inBuffer){packed.text, packed.length, 0});

		return (struct span){out.dst, ZSTD_isError(result) ? 0 : out.pos};
	}
	inflateReset(zlib);
	zlib->next_in = (const uint8_t *)packed.text;
	zlib->avail_in = packed.length;
	zlib->next_out = out.dst;
	zlib->avail_out = out.size;
	return (struct span){out.dst, inflate(zlib, Z_SYNC_FLUSH) == Z_DATA_ERROR ? 0 : zlib->total_out};
}

static bool pass_on(struct conversation *conversation, struct mysql *mysql, struct input unpacked)
{
	struct direction *direction = &mysql->compression->directions[unpacked.sent];

	unpacked.held = &direction->held;
	unpacked.room = mysql->compression->room;
	direction->unread -= input_left(&unpacked);
	while (input_left(&unpacked))
		if (!(unpacked.sent ? mysql_take_reply : mysql_take_command)(conversation, mysql, &unpacked))
			return false;
	if (!direction->held.length)
		held_clear(&direction->held, unpacked.room);
	return true;
}

bool mysql_take_compressed(struct conversation *conversation, struct mysql *mysql, struct input *input)
{
	struct direction *direction = &mysql->compression->directions[input->sent];
	struct span bytes;

	if (mysql->streaming)
		return input_skip(input, input_left(input));
	if (input->sent)
		batch_reply(conversation);
	else if (direction->step == MYSQL_AT_HEADER || mysql->in_command || mysql->uploading)
		mysql_note_command(conversation, mysql);
	if (!input->sent && mysql->uploading)
		return input_skip(input, input_left(input));
	if (direction->step == MYSQL_AT_HEADER) {
		enum gathered gathered = input_bytes(input, MYSQL_COMPRESSED_HEADER, &bytes);

		if (gathered != GATHERED_WHOLE)
			return gathered == GATHERED_PART;
		direction->owed = mysql_number(bytes, 0, 3);
		direction->packed = mysql_number(bytes, MYSQL_HEADER, 3);
		direction->unread = direction->packed ? mysql_number(bytes, MYSQL_HEADER, 3) : direction->owed;
		direction->step = MYSQL_AT_BODY;
	}
	if (direction->step == MYSQL_AT_BODY) {
		if (input_bytes(input, MIN(direction->owed, PACKED_BYTES_READ), &bytes) == GATHERED_PART)
			return true;
		direction->owed -= bytes.length;
		direction->step = MYSQL_IN_BODY;
		if (direction->packed)
			bytes = unpack(conversation_shared(conversation), bytes, direction->unread);
		if (!pass_on(conversation, mysql, (struct input){.sent = input->sent, .seen = bytes}))
			return false;
	}
	if (!input_skip_owed(input, &direction->owed))
		return true;
	direction->step = MYSQL_AT_HEADER;
	return pass_on(conversation, mysql,
		       (struct input){.sent = input->sent, .seen = {"", 0}, .unseen = direction->unread});
}
