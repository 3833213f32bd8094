/* The lists of what counts as runtime. */
#include "formats/elf/runtime.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

static bool matches_any(const char *text, const char *const *patterns)
{
	for (; text && *patterns; patterns++)
		if (fnmatch(*patterns, text, 0) == 0)
			return true;
	return false;
}

bool runtime_is_module(const char *name)
{
	/* clang-format off */
	static const char *const patterns[] = {
		"libc.so*", "libc-2.*", "libc.musl-*", "ld-linux*", "ld-2.*", "ld-musl-*", "ld.so*",
		"libpthread[.-]*", "librt.so*", "librt-2.*", "libdl.so*", "libdl-2.*", "libm.so*", "libm-2.*",
		"libmvec[.-]*", "libresolv[.-]*", "libnss_*", "libstdc++.so*", "libc++.so*", "libc++abi.so*",
		"libgcc_s[.-]*", "libunwind.so*", "libatomic.so*", "libgomp.so*", "libgfortran.so*", "libstd-*.so",
		"lib[atl]san.so*", "libubsan.so*", NULL,
	};
	/* clang-format on */

	return matches_any(name, patterns);
}

bool runtime_is_function(const char *function, const char *file)
{
	static const char *const prefixes[] = {"std::",	 "core::",     "alloc::", "__gnu_cxx::", "__cxxabiv1::",
					       "__cxa_", "__gthread_", "__rust_", "__rdl_",	 "_Unwind_"};
	static const char *const files[] = {"*/include/c++/*", "*/include/*/c++/*", "/rustc/*/library/*",
					    "/usr/src/rustc-*/library/*", NULL};

	/* A Rust method of a trait reads <&mut Type as Trait>::method, and belongs to the type. */
	if (function) {
		function += strspn(function, "<&");
		function += strncmp(function, "mut ", 4) == 0 ? 4 : 0;
	}
	for (size_t i = 0; function && i < ARRAY_SIZE(prefixes); i++)
		if (strncmp(function, prefixes[i], strlen(prefixes[i])) == 0)
			return true;
	return matches_any(file, files);
}

bool runtime_is_go_package(const char *package)
{
	/* The top of the standard library, and the linker's own names. */
	static const char roots[] =
		" archive bufio bytes cmp compress container context crypto database debug embed encoding errors expvar"
		" flag fmt go hash html image index internal io iter log maps math mime net os path plugin reflect "
		"regexp"
		" runtime simd slices sort strconv strings structs sync syscall testing text time type unicode unique "
		"uuid"
		" vendor weak ";
	AUTO_FREE char *root = xasprintf(" %.*s ", (int)strcspn(package, "/:"), package);

	return strstr(roots, root) || strstr(package, "golang.org/x/sys/");
}

/* The length of the file's path up to the end of its module's version, as in net@v0.17.0/; 0 if it has none. */
static size_t versioned_root(const char *file)
{
	const char *version = strstr(file, "@v");

	return version && isdigit((unsigned char)version[2]) ? (size_t)(strchrnul(version, '/') - file) : 0;
}

char *runtime_go_package(const char *function)
{
	const char *slash = memrchr(function, '/', strcspn(function, "[("));
	const char *dot = strchr(slash ?: function, '.');

	return dot ? xstrndup(function, (size_t)(dot - function)) : xstrdup("runtime");
}

bool runtime_is_go_function(const char *function, const char *file, const char *own_file)
{
	static const char *const installed[] = {"*/vendor/*", "vendor/*", "/usr/share/gocode/*", "external/*", NULL};
	AUTO_FREE char *package = runtime_go_package(function);
	size_t root = file ? versioned_root(file) : 0;

	if (!strcmp(package, "main"))
		return false;
	if (runtime_is_go_package(package))
		return true;
	/* `go install` builds a main module too from the folder of its version. */
	if (root)
		return !own_file || strncmp(file, own_file, root + 1) != 0;
	return matches_any(file, installed) && !matches_any(own_file, installed);
}

uint64_t runtime_static_start(const struct image *image, const struct symbols *symbols)
{
	static const char *const first[] = {"__libc_start_call_main", "__libc_start_main", NULL};
	uint64_t start = UINT64_MAX;
	bool main_precedes = false;
	size_t count;

	if (image_find_segment(image, PT_INTERP))
		return UINT64_MAX;
	/* The linker lays libc's objects out after the program's, beginning with the one that calls main. */
	const struct symbol *functions = symbols_list(symbols, SYMBOL_FUNCTION, &count);
	for (size_t i = 0; i < count && start == UINT64_MAX; i++) {
		main_precedes |= strcmp(functions[i].name, "main") == 0;
		if (functions[i].name[0] == '_' && matches_any(functions[i].name, first))
			start = functions[i].address;
	}
	return main_precedes ? start : UINT64_MAX;
}
