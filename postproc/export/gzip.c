/* Drives zlib's deflate. */
#include "postproc/export/gzip.h"

#include "formats/base/memory.h"

#define ZLIB_CONST
#include <zlib.h>

#define GZIP_WRAPPER 16 /* added to the window's bits */
#define MEMORY_LEVEL 8

struct gzip {
	FILE *out;
	z_stream stream;
};

struct gzip *gzip_begin(FILE *out)
{
	struct gzip *gzip = xcalloc(1, sizeof *gzip);

	gzip->out = out;
	if (deflateInit2(&gzip->stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, MAX_WBITS + GZIP_WRAPPER, MEMORY_LEVEL,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		out_of_memory();
	return gzip;
}

static void drain(struct gzip *gzip, int flush)
{
	unsigned char packed[16384];

	do {
		gzip->stream.next_out = packed;
		gzip->stream.avail_out = sizeof packed;
		deflate(&gzip->stream, flush);
		fwrite(packed, 1, sizeof packed - gzip->stream.avail_out, gzip->out);
	} while (gzip->stream.avail_out == 0);
	gzip->stream.next_out = NULL;
}

void gzip_write(struct gzip *gzip, const void *bytes, size_t count)
{
	gzip->stream.next_in = bytes;
	gzip->stream.avail_in = count;
	drain(gzip, Z_NO_FLUSH);
}

void gzip_end(struct gzip *gzip)
{
	drain(gzip, Z_FINISH);
	deflateEnd(&gzip->stream);
	free(gzip);
}
