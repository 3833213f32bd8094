#!/bin/sh
# demo.sh BUILD: collects from the sample server with all five analyses, then asks why its gateway is slow.
set -eu
build=$(realpath "$1")
server='' gateway='' driver=''

if [ "$(id -u)" != 0 ]; then
	echo "the demo loads BPF programs, which needs root: run 'sudo make demo'" >&2
	exit 1
fi

# The samples run as the user who called sudo, in a folder of that user's.
user=${SUDO_UID:-0} group=${SUDO_GID:-0}
as_user="setpriv --reuid=$user --regid=$group --clear-groups"
folder=$(mktemp -d /var/tmp/txprof-demo.XXXXXX)
trap 'kill $driver $gateway $server 2>/dev/null || true; rm -rf "$folder"' EXIT
trap 'exit 1' HUP INT PIPE TERM
install -m 755 "$build/samples/reservations" "$build/samples/reservations-gateway" "$build/samples/reservations-driver" "$folder"
mkfifo "$folder/server-port" "$folder/gateway-port"

echo "== The reservation server starts behind a gateway, with a lock convoy planted in it"
chown "$user:$group" "$folder"
# Its files are in memory, since a slow disk would make a longer tail than the planted one.
$as_user "$folder/reservations" --folder /dev/shm --plant convoy --delay 50 >"$folder/server-port" &
server=$!
read -r port <"$folder/server-port"
$as_user "$folder/reservations-gateway" "$port" >"$folder/gateway-port" &
gateway=$!
read -r port <"$folder/gateway-port"
$as_user "$folder/reservations-driver" --requests 1000000 "$port" >/dev/null &
driver=$!

# The build folder may be root's, so a tape is made as root and handed over afterwards.
collect_onto() {
	tape=$1
	shift
	echo
	echo "== txprof $*"
	rm -f "$tape"
	env -u SUDO_UID -u SUDO_GID -u SUDO_USER "$build/txprof" "$@" -o "$tape"
	chown -h "$user:$group" "$tape"
}

collect_onto "$1/demo-all.rta" run ei,ea,ma,rc,pr --pid "$server" --entries 3 -t 2s
collect_onto "$1/demo.rta" why --port "$port" -t 4s

# It would complain if the servers went first.
kill "$driver"
wait "$driver"
driver=''
