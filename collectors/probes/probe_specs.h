/* What a run wants probed, and how the globs of --functions and --entry function: match symbols. */
#pragma once

#include "bpf/abi/probe_site.h"
#include "formats/text/selection.h"

/* One glob, typed as GLOB or as FILE:GLOB. FILE is a path if it has a slash, and else a glob for the file's name. */
struct probe_spec {
	enum probe_purpose purpose;
	enum tls_call tls;
	const char *go_name; /* of the function that does the same for TLS in Go, and matches too; or NULL */
	char *typed;
	char *file; /* NULL for any; a path is made absolute */
	char *glob;
	size_t matched, probed; /* functions, in all files so far */
	char *first_doubt;	/* why the first that matched is not probed */
};

struct probe_specs {
	VEC(struct probe_spec) functions;
	unsigned markers; /* bits by enum marker_call */
};

/* Fails if FILE is a path that leads nowhere. */
int probe_specs_add(struct probe_specs *probe_specs, enum probe_purpose purpose, const char *typed, struct error *err);

/* Adds OpenSSL's functions that read, write and free a session, and Go's that read and write. */
void probe_specs_add_tls(struct probe_specs *probe_specs);

bool probe_spec_names_path(const struct probe_spec *probe_spec);
bool probe_spec_covers_file(const struct probe_spec *probe_spec, const char *path);

/* A symbol's names: as linked, and as in the source. */
struct function_names {
	const char *linked;
	char *source; /* demangled, and without the suffix of a copy that the compiler specialised */
};

/* The caller frees `source`. */
struct function_names function_names_of(const char *linked);

bool probe_spec_matches(const struct probe_spec *probe_spec, const struct function_names *names);

/* Which call a function is that matches a spec for TLS. */
enum tls_call probe_spec_tls_call(const struct probe_spec *probe_spec, const struct function_names *names);

/* Fails if the spec has no probed function to show for itself. */
int probe_spec_check(const struct probe_spec *probe_spec, struct error *err);

void probe_specs_clear(struct probe_specs *probe_specs);
