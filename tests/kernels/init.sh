#!/busybox sh
# shellcheck shell=dash
# A guest's first process: moves into the host's files, runs /job, hands back its output and status, and powers off.
set -e
[ $$ = 1 ]

port() {
	echo "/dev/$(basename "$(dirname "$(grep -lx "$1" /sys/class/virtio-ports/*/name)")")"
}

if [ "${1-}" = job ]; then
	set +e
	mkfifo /run/guest/stdout /run/guest/stderr
	cat /run/guest/stdout >"$(port stdout)" &
	out=$!
	cat /run/guest/stderr >"$(port stderr)" &
	err=$!
	sh /run/guest/job </dev/null >/run/guest/stdout 2>/run/guest/stderr
	status=$?
	# What the job left running would hold its output open for ever.
	(sleep 2 && kill $out $err) &
	wait $out $err
	echo $status >"$(port status)"
	poweroff -f
fi

/busybox mkdir /bin
/busybox --install -s /bin
for module in /modules/*; do
	insmod "$module"
done
mkdir /host /scratch /here
mount -t 9p -o ro,trans=virtio,version=9p2000.L,cache=loose,msize=512000 host /host
here=/host$(cat /folder)
mount --bind "$here" /here
mount -t proc proc /host/proc
mount -t sysfs sysfs /host/sys
mount -t securityfs securityfs /host/sys/kernel/security
mount -t cgroup2 cgroup2 /host/sys/fs/cgroup
mount -t devtmpfs devtmpfs /host/dev
mkdir /host/dev/pts /host/dev/shm
mount -t devpts -o ptmxmode=666 devpts /host/dev/pts
ln -s /proc/self/fd /host/dev/fd
ln -s fd/0 /host/dev/stdin
ln -s fd/1 /host/dev/stdout
ln -s fd/2 /host/dev/stderr
for folder in /scratch /host/dev/shm /host/var/tmp; do
	mount -t tmpfs tmpfs $folder
done
mount -t tmpfs -o mode=755 tmpfs /host/run

# A checkout may lie under /tmp, so the host's files stay visible there.
mkdir -m 1777 /scratch/upper /scratch/work
mount -t overlay -o lowerdir=/host/tmp,upperdir=/scratch/upper,workdir=/scratch/work overlay /host/tmp
# So does the current folder, if one of the mounts above has hidden it.
[ -d "$here" ] || { mkdir -p "$here" && mount --move /here "$here"; }

ip link set lo up
hostname guest
# shellcheck disable=SC3045 # busybox has it
ulimit -Hn 524288
mkdir /host/run/guest
cp /busybox /init /job /host/run/guest
exec switch_root /host /run/guest/busybox sh /run/guest/init job
