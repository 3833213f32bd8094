#!/bin/sh
# dist.sh TREE LAUNCHER ARCHIVE PACKAGE...: adds to the files installed in TREE all that they need to run, and packs it.
# The libraries are found from the programs. Each PACKAGE is one whose code is compiled into them.
set -eu
umask 022
launcher=$2 archive=$3
cd "$1"
shift 3

# Debian 12 lists some files under /lib, and Debian 13 under /usr/lib.
package_of() {
	real=$(realpath "$1")
	{ dpkg-query -S "$real" 2>/dev/null || dpkg-query -S "${real#/usr}"; } | grep -v '^diversion' | cut -d: -f1
}

libraries=$(ldd bin/* | awk '$2 == "=>" { print $3 } $1 ~ /^\/.*ld-linux/ { print $1 }' | sort -u)
glibc=$(dirname "$(echo "$libraries" | grep '/libc\.so')")
mkdir -p lib/loader lib/gconv
# The machine's own modules for users and groups may need the other parts of glibc, which must be of the same version.
for library in $libraries "$glibc"/libresolv.so.2 "$glibc"/libpthread.so.0 "$glibc"/libdl.so.2 "$glibc"/librt.so.1; do
	cp -L "$library" lib/
	set -- "$@" "$(package_of "$library")"
done
cp "$glibc/gconv/UTF-16.so" lib/gconv/
printf 'module UTF-16// INTERNAL UTF-16 1\nmodule INTERNAL UTF-16// UTF-16 1\n' >lib/gconv/gconv-modules

for program in txprof txreport; do
	strip -o "lib/real-$program" "bin/$program"
	strip -o "bin/$program" "$launcher"
	ln -s "../$(basename lib/ld-linux*)" "lib/loader/$program"
done

licences=share/doc/txprof/licences
mkdir $licences
cat >$licences/README <<END
This archive holds code from the Debian packages below, unchanged. Each one's notices are in PACKAGE.copyright, and the
licences that those cite from /usr/share/common-licenses are in common-licenses/. 'apt-get source SOURCE=VERSION'
fetches a package's source, as does https://snapshot.debian.org/package/SOURCE/VERSION/.

You may replace any library in lib/. To relink what is compiled in, run 'make dist' in txprof's source. Whoever passes
this archive on must offer that source too, and the sources of the libraries that are under the LGPL.

PACKAGE SOURCE VERSION
END
for package in $(printf '%s\n' "$@" | sort -u); do
	cp -L "/usr/share/doc/$package/copyright" "$licences/$package.copyright"
	# shellcheck disable=SC2016 # the braces are dpkg-query's
	dpkg-query -W -f '${Package} ${source:Package} ${source:Version}\n' "$package" | head -1 >>$licences/README
done
cp -rL /usr/share/common-licenses $licences/

chmod -R go=u-w .
tar -C .. --owner=0 --group=0 --sort=name -czf "$archive" "$(basename "$PWD")"
echo "made $archive"
