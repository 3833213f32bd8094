#!/bin/sh
# missing.sh 'COMPILER' 'TOOL...' 'LINK-FLAG...': names what the build needs and cannot find, where there is no apt.
set -eu
compiler=$1 tools='' headers='' libraries=''

for tool in ${compiler%% *} $2; do
	command -v "$tool" >/dev/null || tools="$tools $tool"
done
if command -v "${compiler%% *}" >/dev/null; then
	for header in $(grep -rhoE '^#include <[^>]+\.h>' collectors formats postproc | tr -d '>' | cut -d'<' -f2 | sort -u); do
		# The skeletons and lists of macros are generated.
		case $header in *.skel.h | macros_*) continue ;; esac
		printf '#if !__has_include(<%s>)\n#error\n#endif\n' "$header" | $compiler -E - >/dev/null 2>&1 ||
			headers="$headers $header"
	done
	for library in $(echo "$3" | tr ' ' '\n' | sed -n 's/^-l//p' | sort -u); do
		$compiler -shared -x c /dev/null "-l$library" -o /dev/null 2>/dev/null || libraries="$libraries lib$library"
	done
fi
[ -n "$tools$headers$libraries" ] || exit 0

{
	[ -z "$tools" ] || echo "these programs are missing:$tools"
	[ -z "$libraries" ] || echo "these libraries are missing:$libraries"
	[ -z "$headers" ] || echo "these headers are missing:$headers"
	echo "install them with their development files; or run 'make dist' on Debian, whose archive needs nothing"
} >&2
exit 1
