/* Compresses into an open file, in gzip's format. The same input gives the same bytes. */
#pragma once

#include <stdio.h>

struct gzip;

/* `out` stays the caller's, who checks it for write errors. */
struct gzip *gzip_begin(FILE *out);

void gzip_write(struct gzip *gzip, const void *bytes, size_t count);

/* Writes the rest, and frees it. */
void gzip_end(struct gzip *gzip);
