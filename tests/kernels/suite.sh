#!/bin/bash
# suite.sh 'KERNEL...' PYTEST-ARGUMENT...: runs system tests in a guest of each kernel, all at once.
set -uo pipefail
cd "$(dirname "$0")/../.." || exit
read -ra kernels <<<"$1"
shift
pytest=(/usr/bin/python3 -B -m pytest -p no:cacheprovider -q --tb=short)

# Compiling is slow in a guest, so the tests first run here and leave their workloads where the guests find them.
if [ -z "${TXPROF_TEST_WORKLOADS-}" ]; then
	TXPROF_TEST_WORKLOADS=$(mktemp -d /tmp/txprof-workloads-XXXXXX) || exit
	export TXPROF_TEST_WORKLOADS
	trap 'rm -rf "$TXPROF_TEST_WORKLOADS"' EXIT
	chmod 755 "$TXPROF_TEST_WORKLOADS"
fi
"${pytest[@]}" --deselect tests/system/guest_only.py "$@" | sed 's/^/host: /'
status=$?
# Status 5 says that every test given is for guests only.
[ $status = 5 ] && status=0

mapfile -t unjudged < <(sed -n 's/^tests/--deselect=&/p' tests/kernels/unjudged.txt)
guests=()
for kernel in "${kernels[@]}"; do
	tests/kernels/guest.py --timeout 14400 "$kernel" TXPROF_TEST_SLOWNESS=5 TXPROF_BUILD="${TXPROF_BUILD:-build}" \
		TXPROF_TEST_WORKLOADS="$TXPROF_TEST_WORKLOADS" "${pytest[@]}" -vv "${unjudged[@]}" "$@" 2>&1 |
		sed -u "s/^/$kernel: /" &
	guests+=($!)
done
for guest in "${guests[@]}"; do
	wait "$guest" || status=1
done
exit $status
