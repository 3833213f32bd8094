#!/bin/sh
# packages.sh check|install PACKAGE...: names, or installs, the Debian packages that are missing.
# A name that ends in ? is wanted only if apt has it.
set -euf
verb=$1
shift

# Without apt there is nothing to install from, and the build names what it lacks.
command -v apt-get >/dev/null || exit 0

find_missing() {
	# shellcheck disable=SC2016,SC2046 # the braces are dpkg-query's; one word a package
	present=$(dpkg-query -W -f '${Package} ${db:Status-Status}\n' $(echo "$@" | tr -d '?') 2>/dev/null || true)
	missing=
	for word in "$@"; do
		package=${word%'?'}
		echo "$present" | grep -qxF "$package installed" && continue
		[ "$package" = "$word" ] || apt-cache show "$package" 2>/dev/null | grep -q '^Filename:' || continue
		missing="$missing $package"
	done
}

find_missing "$@"
[ -n "$missing" ] || exit 0

if [ "$verb" = check ] || [ "$(id -u)" != 0 ]; then
	echo "these packages are missing:$missing" >&2
	echo "install them with: sudo apt-get install$missing" >&2
	exit 1
fi

# The tests start their own servers on loopback, so installing one must not start it for the whole machine.
policy=/usr/sbin/policy-rc.d
if [ ! -e $policy ]; then
	trap 'rm -f $policy' EXIT
	trap 'exit 1' INT TERM
	printf '#!/bin/sh\nexit 101\n' >$policy
	chmod +x $policy
fi
export DEBIAN_FRONTEND=noninteractive
apt-get -qq -o DPkg::Lock::Timeout=300 update
find_missing "$@"
# shellcheck disable=SC2086 # one word a package
apt-get -qq -o DPkg::Lock::Timeout=300 install -y --no-install-recommends $missing
