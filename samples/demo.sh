#!/bin/sh
# demo.sh BUILD: profiles the sample server under load with all five analyses, and prints the reports.
set -eu
build=$(realpath "$1")
tape=$1/demo.rta
server='' driver=''

if [ "$(id -u)" != 0 ]; then
	echo "the demo loads BPF programs, which needs root: run 'sudo make demo'" >&2
	exit 1
fi

# The samples run as the user who called sudo, in a folder of that user's.
user=${SUDO_UID:-0} group=${SUDO_GID:-0}
as_user="setpriv --reuid=$user --regid=$group --clear-groups"
folder=$(mktemp -d /var/tmp/txprof-demo.XXXXXX)
trap 'kill $driver $server 2>/dev/null || true; rm -rf "$folder"' EXIT
trap 'exit 1' HUP INT PIPE TERM
install -m 755 "$build/samples/reservations" "$build/samples/reservations-driver" "$folder"
mkfifo "$folder/port"

echo "== The reservation server starts, with a lock convoy planted in it"
chown "$user:$group" "$folder"
# Its files are in memory, since a slow disk would make a longer tail than the planted one.
$as_user "$folder/reservations" --folder /dev/shm --plant convoy >"$folder/port" &
server=$!
read -r port <"$folder/port"
$as_user "$folder/reservations-driver" --requests 1000000 "$port" &
driver=$!

echo "== txprof run ei,ea,ma,rc,pr --pid $server --entries 3 -t 4s"
# The build folder may be root's, so the tape is made as root and handed over afterwards.
rm -f "$tape"
env -u SUDO_UID -u SUDO_GID -u SUDO_USER "$build/txprof" run ei,ea,ma,rc,pr --pid "$server" --entries 3 -t 4s -o "$tape"
chown -h "$user:$group" "$tape"

echo "== What the clients saw"
kill "$driver"
wait "$driver"
driver=''

echo "== txreport $tape"
"$build/txreport" "$tape"
