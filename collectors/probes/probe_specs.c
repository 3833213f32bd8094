/* Parses and matches the globs that choose functions. */
#include "collectors/probes/probe_specs.h"

#include "formats/elf/demangle.h"

#include <errno.h>
#include <fnmatch.h>
#include <string.h>

/* The first colon that is not half of C++'s "::", nor inside brackets as in [[:digit:]] or [abi:cxx11]. */
static const char *file_separator(const char *typed)
{
	const char *colon = typed + strcspn(typed, ":[");

	return *colon == ':' && colon != typed && colon[1] != ':' ? colon : NULL;
}

int probe_specs_add(struct probe_specs *probe_specs, enum probe_purpose purpose, const char *typed, struct error *err)
{
	const char *separator = file_separator(typed);
	AUTO_FREE char *file = separator ? xstrndup(typed, (size_t)(separator - typed)) : NULL;
	bool is_path = file && strchr(file, '/');
	char *real = is_path ? realpath(file, NULL) : NULL;

	if (is_path && !real)
		return error_remedy(err, error_system(err, errno, "cannot find %s", file),
				    "in '%s', what comes before the colon is the path of a program or library", typed);
	*vec_add(&probe_specs->functions) = (struct probe_spec){
		.purpose = purpose,
		.typed = xstrdup(typed),
		.file = is_path ? real : TAKE(file),
		.glob = xstrdup(separator ? separator + 1 : typed),
	};
	return 0;
}

void probe_specs_add_tls(struct probe_specs *probe_specs)
{
	static const char *const names[] = {
		[TLS_READ] = "SSL_read",	 [TLS_READ_EX] = "SSL_read_ex",	    [TLS_WRITE] = "SSL_write",
		[TLS_WRITE_EX] = "SSL_write_ex", [TLS_WRITE_EX2] = "SSL_write_ex2", [TLS_FREE] = "SSL_free",
	};
	static const char *const go_names[ARRAY_SIZE(names)] = {
		[TLS_READ] = "crypto/tls.(*Conn).Read",
		[TLS_WRITE] = "crypto/tls.(*Conn).Write",
	};

	for (size_t call = TLS_READ; call < ARRAY_SIZE(names); call++)
		if (names[call])
			*vec_add(&probe_specs->functions) = (struct probe_spec){.purpose = PURPOSE_TLS,
										.tls = (enum tls_call)call,
										.go_name = go_names[call],
										.typed = xstrdup(names[call]),
										.glob = xstrdup(names[call])};
}

bool probe_spec_names_path(const struct probe_spec *probe_spec)
{
	return probe_spec->file && probe_spec->file[0] == '/';
}

bool probe_spec_covers_file(const struct probe_spec *probe_spec, const char *path)
{
	if (probe_spec_names_path(probe_spec))
		return !strcmp(probe_spec->file, path);
	return !probe_spec->file || fnmatch(probe_spec->file, basename(path), 0) == 0;
}

struct function_names function_names_of(const char *linked)
{
	static const char *const copies[] = {".constprop.", ".isra.", ".lto_priv.", ".llvm."};
	AUTO_FREE char *plain = xstrdup(linked);

	/* A ".part" is the rest of a function that may have been entered already, so it keeps a name of its own. */
	if (strstr(linked, ".part."))
		return (struct function_names){linked, TAKE(plain)};
	for (size_t i = 0; i < ARRAY_SIZE(copies); i++) {
		char *suffix = strstr(plain, copies[i]);

		if (suffix)
			*suffix = '\0';
	}
	return (struct function_names){linked, demangle(plain)};
}

enum tls_call probe_spec_tls_call(const struct probe_spec *probe_spec, const struct function_names *names)
{
	if (!probe_spec->go_name || strcmp(probe_spec->go_name, names->linked) != 0)
		return probe_spec->tls;
	return probe_spec->tls == TLS_READ ? TLS_GO_READ : TLS_GO_WRITE;
}

bool probe_spec_matches(const struct probe_spec *probe_spec, const struct function_names *names)
{
	if (probe_spec_tls_call(probe_spec, names) != probe_spec->tls)
		return true;
	/* Names such as Go's "main.(*T).f" and "operator[]" are not globs that match themselves. */
	return fnmatch(probe_spec->glob, names->linked, 0) == 0 || fnmatch(probe_spec->glob, names->source, 0) == 0 ||
	       !strcmp(probe_spec->glob, names->source);
}

int probe_spec_check(const struct probe_spec *probe_spec, struct error *err)
{
	/* Every version of OpenSSL has SSL_read, and what else it has depends on the version. */
	if (probe_spec->probed || (probe_spec->purpose == PURPOSE_TLS && probe_spec->tls != TLS_READ))
		return 0;
	if (probe_spec->matched)
		return error_remedy(err,
				    error_set(err, ENOENT, "no function that matches '%s' can be probed; %s",
					      probe_spec->typed, probe_spec->first_doubt),
				    "choose a function that calls it, or one that it calls");
	if (probe_spec->purpose == PURPOSE_TLS)
		return error_remedy(
			err, error_set(err, ENOENT, "--tls finds no SSL_read in the selected processes"),
			"it follows Go's crypto/tls, and OpenSSL as a shared library or linked in with its symbols; "
			"not Java's TLS, rustls, GnuTLS or NSS");
	return error_remedy(
		err, error_set(err, ENOENT, "no function in the selected processes matches '%s'", probe_spec->typed),
		"check the name with nm: an inlined function has none, and a stripped file needs its debug "
		"symbols. For a library that is loaded later, give PATH:GLOB");
}

void probe_specs_clear(struct probe_specs *probe_specs)
{
	vec_for_each (probe_spec, &probe_specs->functions) {
		free(probe_spec->typed);
		free(probe_spec->file);
		free(probe_spec->glob);
		free(probe_spec->first_doubt);
	}
	free(probe_specs->functions.items);
	*probe_specs = (struct probe_specs){0};
}
