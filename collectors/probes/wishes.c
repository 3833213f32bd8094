/* Parses and matches the globs that choose functions. */
#include "collectors/probes/wishes.h"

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

int wishes_add(struct wishes *wishes, enum probe_purpose purpose, const char *typed, struct error *err)
{
	const char *separator = file_separator(typed);
	AUTO_FREE char *file = separator ? xstrndup(typed, (size_t)(separator - typed)) : NULL;
	bool is_path = file && strchr(file, '/');
	char *real = is_path ? realpath(file, NULL) : NULL;

	if (is_path && !real)
		return error_remedy(err, error_system(err, errno, "cannot find %s", file),
				    "in '%s', what comes before the colon is the path of a program or library", typed);
	*vec_add(&wishes->functions) = (struct wish){
		.purpose = purpose,
		.typed = xstrdup(typed),
		.file = is_path ? real : TAKE(file),
		.glob = xstrdup(separator ? separator + 1 : typed),
	};
	return 0;
}

void wishes_add_tls(struct wishes *wishes)
{
	static const char *const names[] = {
		[TLS_READ] = "SSL_read",	 [TLS_READ_EX] = "SSL_read_ex", [TLS_WRITE] = "SSL_write",
		[TLS_WRITE_EX] = "SSL_write_ex", [TLS_FREE] = "SSL_free",
	};

	for (size_t call = TLS_READ; call < ARRAY_SIZE(names); call++)
		*vec_add(&wishes->functions) = (struct wish){.purpose = PURPOSE_TLS,
							     .tls = (enum tls_call)call,
							     .typed = xstrdup(names[call]),
							     .glob = xstrdup(names[call])};
}

bool wish_names_path(const struct wish *wish)
{
	return wish->file && wish->file[0] == '/';
}

bool wish_covers_file(const struct wish *wish, const char *path)
{
	if (wish_names_path(wish))
		return !strcmp(wish->file, path);
	return !wish->file || fnmatch(wish->file, basename(path), 0) == 0;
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

bool wish_matches(const struct wish *wish, const struct function_names *names)
{
	/* Names such as Go's "main.(*T).f" and "operator[]" are not globs that match themselves. */
	return fnmatch(wish->glob, names->linked, 0) == 0 || fnmatch(wish->glob, names->source, 0) == 0 ||
	       !strcmp(wish->glob, names->source);
}

int wish_check(const struct wish *wish, struct error *err)
{
	/* Every version of OpenSSL has SSL_read, and what else it has depends on the version. */
	if (wish->probed || (wish->purpose == PURPOSE_TLS && wish->tls != TLS_READ))
		return 0;
	if (wish->matched)
		return error_remedy(err,
				    error_set(err, ENOENT, "no function that matches '%s' can be probed; %s",
					      wish->typed, wish->first_doubt),
				    "choose a function that calls it, or one that it calls");
	if (wish->purpose == PURPOSE_TLS)
		return error_remedy(err, error_set(err, ENOENT, "--tls finds no SSL_read in the selected processes"),
				    "it needs OpenSSL as a shared library, or linked in with its symbols");
	return error_remedy(err,
			    error_set(err, ENOENT, "no function in the selected processes matches '%s'", wish->typed),
			    "check the name with nm: an inlined function has none, and a stripped file needs its debug "
			    "symbols. For a library that is loaded later, give PATH:GLOB");
}

void wishes_clear(struct wishes *wishes)
{
	vec_for_each (wish, &wishes->functions) {
		free(wish->typed);
		free(wish->file);
		free(wish->glob);
		free(wish->first_doubt);
	}
	free(wishes->functions.items);
	*wishes = (struct wishes){0};
}
