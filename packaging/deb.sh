#!/bin/sh
# deb.sh FOLDER VERSION PACKAGE: makes PACKAGE from the files installed in FOLDER/tree.
set -eu
umask 022
cd "$1"

strip tree/usr/bin/*
gzip -9n tree/usr/share/man/man1/*.1
chmod -R go=u-w tree

# dpkg-shlibdeps finds the libraries' packages, and insists on being in a source package to do it.
mkdir debian tree/DEBIAN
echo 'Source: txprof' >debian/control
depends=$(dpkg-shlibdeps --warnings=0 -O tree/usr/bin/*)

cat >tree/DEBIAN/control <<END
Package: txprof
Version: $2
Architecture: amd64
Maintainer: The txprof developers
Section: devel
Priority: optional
Installed-Size: $(du -sk tree/usr | cut -f1)
Depends: ${depends#shlibs:Depends=}
Suggests: bash-completion, libc6-dbg, libdebuginfod1
Description: transaction profiler for Linux servers
 Shows what each request to an unmodified server costs, and why the slow ones
 are slow. It needs Linux 6.1 or later, with BTF.
END
dpkg-deb --root-owner-group -Zzstd --build tree "$3"
