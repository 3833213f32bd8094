#!/bin/sh
# packages.sh check|install PACKAGE...: names, or installs, the Debian packages that are missing.
set -eu
verb=$1
shift

# Without dpkg there is nothing to ask: the compiler will say what it lacks.
command -v dpkg-query >/dev/null || exit 0

# shellcheck disable=SC2016 # the braces are dpkg-query's
present=$(dpkg-query -W -f '${Package} ${db:Status-Status}\n' "$@" 2>/dev/null || true)
missing=
for package in "$@"; do
	echo "$present" | grep -qxF "$package installed" || missing="$missing $package"
done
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
# shellcheck disable=SC2086 # one word a package
apt-get -qq -o DPkg::Lock::Timeout=300 install -y --no-install-recommends $missing
