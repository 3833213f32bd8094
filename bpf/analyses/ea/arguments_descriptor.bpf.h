/* Captures what a descriptor names at this moment: a path, a socket's ends, or a file that is in no directory. */
#pragma once

#include "bpf/analyses/ea/arguments_buffer.bpf.h"

#include <bpf/bpf_endian.h>
#include <linux/magic.h>

#define FILE_NAME_BYTES 256
#define UNIX_NAME_BYTES 108

static __always_inline void cross_mount(struct capture *capture)
{
	__u64 offset = bpf_core_field_offset(struct mount___arguments, mnt);
	struct mount___arguments *mount = (void *)capture->place.mount - offset;
	struct mount___arguments *parent = BPF_CORE_READ(mount, mnt_parent);

	capture->path_ended = parent == mount;
	capture->place.dentry = BPF_CORE_READ(mount, mnt_mountpoint);
	capture->place.mount = (void *)parent + offset;
}

/* Takes one step towards the process's root. */
static long climb_path(__u32 step, struct capture **context)
{
	struct capture *capture = *context;
	struct dentry *dentry = capture->place.dentry;
	struct vfsmount___arguments *mount = capture->place.mount;

	if (dentry == capture->root.dentry && mount == capture->root.mount) {
		capture->path_ended = true;
		return 1;
	}
	if (dentry == BPF_CORE_READ(mount, mnt_root)) {
		cross_mount(capture);
		return capture->path_ended ? 1 : 0;
	}
	struct dentry *parent = BPF_CORE_READ(dentry, d_parent);

	if (parent == dentry || capture->path_bytes >= CAPTURE_PIECE_BYTES)
		return 1;
	void *name = (void *)(piece_next(capture) + 1) + at_most(capture->path_bytes, CAPTURE_PIECE_BYTES);
	long length = bpf_probe_read_kernel_str(name, FILE_NAME_BYTES, BPF_CORE_READ(dentry, d_name.name));

	if (length <= 0)
		return 1;
	capture->path_bytes += length;
	capture->place.dentry = parent;
	return 0;
}

static __always_inline void capture_path(struct capture *capture, bool deleted)
{
	struct fs_struct___arguments *fs = (void *)bpf_get_current_task_btf()->fs;

	bpf_core_read(&capture->root, sizeof capture->root, &fs->root);
	capture->path_bytes = 0;
	capture->path_ended = false;

	struct capture *context = capture;

	bpf_loop(CAPTURE_PATH_DEPTH, climb_path, &context, 0);
	piece_finish(capture, PART_PATH, (capture->path_ended ? 0 : PIECE_CUT) | (deleted ? PIECE_DELETED : 0),
		     capture->path_bytes);
}

/* Returns the length of the name put after `ends`. Unix sockets may be a module, whose types libbpf may not find. */
static __always_inline __u32 capture_unix_name(struct socket_ends *ends, struct unix_sock *sock)
{
	if (!bpf_core_type_exists(struct unix_sock))
		return 0;
	struct unix_address___arguments *address = (void *)BPF_CORE_READ(sock, addr);

	if (!address) {
		struct unix_sock *peer = (void *)BPF_CORE_READ(sock, peer);

		address = peer ? (void *)BPF_CORE_READ(peer, addr) : NULL;
		ends->peer_named = true;
	}
	if (!address)
		return 0;
	__u64 length = at_most(BPF_CORE_READ(address, len) - sizeof ends->family, UNIX_NAME_BYTES);

	return bpf_core_read(ends + 1, length, &address->name[0].sun_path) ? 0 : length;
}

static __always_inline void capture_socket(struct capture *capture, struct file *file)
{
	struct socket *socket = BPF_CORE_READ(file, private_data);
	struct sock *sock = BPF_CORE_READ(socket, sk);
	struct sock_common *common = &sock->__sk_common;
	struct socket_ends *ends = (void *)(piece_next(capture) + 1);
	__u32 name_bytes = 0;

	*ends = (struct socket_ends){0};
	ends->inode = BPF_CORE_READ(file, f_inode, i_ino);
	ends->family = BPF_CORE_READ(common, skc_family);
	ends->type = BPF_CORE_READ(sock, sk_type);
	ends->protocol = BPF_CORE_READ(sock, sk_protocol);
	ends->local_port = BPF_CORE_READ(common, skc_num);
	ends->remote_port = bpf_ntohs(BPF_CORE_READ(common, skc_dport));
	if (ends->family == AF_INET) {
		bpf_core_read(ends->local, sizeof(__u32), &common->skc_rcv_saddr);
		bpf_core_read(ends->remote, sizeof(__u32), &common->skc_daddr);
	} else if (ends->family == AF_INET6 && bpf_core_field_exists(common->skc_v6_daddr)) {
		bpf_core_read(ends->local, sizeof ends->local, &common->skc_v6_rcv_saddr);
		bpf_core_read(ends->remote, sizeof ends->remote, &common->skc_v6_daddr);
	} else if (ends->family == AF_UNIX) {
		name_bytes = capture_unix_name(ends, (void *)sock);
	}
	piece_finish(capture, PART_SOCKET, 0, sizeof *ends + name_bytes);
}

static __always_inline void capture_pseudo_file(struct capture *capture, struct file *file)
{
	struct dentry *dentry = capture->place.dentry;
	struct super_block___arguments *filesystem = (void *)BPF_CORE_READ(dentry, d_sb);

	if (BPF_CORE_READ(filesystem, s_magic) == SOCKFS_MAGIC) {
		capture_socket(capture, file);
		return;
	}
	struct pseudo_file *pseudo = (void *)(piece_next(capture) + 1);

	pseudo->inode = BPF_CORE_READ(file, f_inode, i_ino);
	bpf_probe_read_kernel_str(pseudo->filesystem, sizeof pseudo->filesystem,
				  BPF_CORE_READ(filesystem, s_type, name));

	long length = bpf_probe_read_kernel_str(pseudo + 1, FILE_NAME_BYTES, BPF_CORE_READ(dentry, d_name.name));

	if (length > 0)
		piece_finish(capture, PART_PSEUDO, 0, sizeof *pseudo + length);
}

/* A descriptor that is not open gets no piece. */
GLOBAL capture_descriptor(struct capture *capture, __u32 number)
{
	struct file *file = file_of(number);

	if (!capture || !file || bpf_core_read(&capture->place, sizeof capture->place, &file->f_path))
		return 0;

	struct dentry *dentry = capture->place.dentry;
	struct vfsmount___arguments *mount = capture->place.mount;

	if (BPF_CORE_READ(dentry, d_parent) != dentry)
		capture_path(capture, !BPF_CORE_READ(dentry, d_hash.pprev));
	else if (BPF_CORE_READ(mount, mnt_root) == dentry)
		capture_path(capture, false);
	else
		capture_pseudo_file(capture, file);
	return 0;
}
