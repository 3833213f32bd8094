/* What a run wants probed, and how the globs of --functions and --entry function: match symbols. */
#pragma once

#include "bpf/probe_site.h"
#include "formats/text/selection.h"

/* One glob, typed as GLOB or as FILE:GLOB. FILE is a path if it has a slash, and else a glob for the file's name. */
struct wish {
	enum probe_purpose purpose;
	enum tls_call tls;
	char *typed;
	char *file; /* NULL for any; a path is made absolute */
	char *glob;
	size_t matched, probed; /* functions, in all files so far */
	char *first_doubt;	/* why the first that matched is not probed */
};

struct wishes {
	VEC(struct wish) functions;
	unsigned markers; /* bits by enum marker_call */
};

/* Fails if FILE is a path that leads nowhere. */
int wishes_add(struct wishes *wishes, enum probe_purpose purpose, const char *typed, struct error *err);

/* Adds OpenSSL's functions that read, write and free a session. */
void wishes_add_tls(struct wishes *wishes);

bool wish_names_path(const struct wish *wish);
bool wish_covers_file(const struct wish *wish, const char *path);

/* A symbol's names: as linked, and as in the source. */
struct function_names {
	const char *linked;
	char *source; /* demangled, and without the suffix of a copy that the compiler specialised */
};

/* The caller frees `source`. */
struct function_names function_names_of(const char *linked);

bool wish_matches(const struct wish *wish, const struct function_names *names);

/* Fails if the wish has no probed function to show for itself. */
int wish_check(const struct wish *wish, struct error *err);

void wishes_clear(struct wishes *wishes);
