/* The kernel structs that EA alone reads. libbpf drops the suffix, and finds each field at load time. */
#pragma once

#include <linux/types.h>

/* Copied whole: its layout is fixed. */
struct file_place {
	struct vfsmount___arguments *mount;
	struct dentry___arguments *dentry;
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct path___arguments {
	void *mnt, *dentry;
};

struct file_system_type___arguments {
	const char *name;
};

struct super_block___arguments {
	unsigned long s_magic;
	struct file_system_type___arguments *s_type;
};

struct qstr___arguments {
	const unsigned char *name;
};

struct hlist_bl_node___arguments {
	void *pprev;
};

struct dentry___arguments {
	struct hlist_bl_node___arguments d_hash;
	struct dentry___arguments *d_parent;
	struct qstr___arguments d_name;
	struct super_block___arguments *d_sb;
};

struct vfsmount___arguments {
	struct dentry___arguments *mnt_root;
};

struct mount___arguments {
	struct mount___arguments *mnt_parent;
	struct dentry___arguments *mnt_mountpoint;
	struct vfsmount___arguments mnt;
};

struct inode___arguments {
	unsigned long i_ino;
};

struct file___arguments {
	struct path___arguments f_path;
	struct inode___arguments *f_inode;
	void *private_data;
};

struct fs_struct___arguments {
	struct path___arguments root;
};

struct mm_struct___arguments {
	unsigned long env_end;
};

struct task_struct___arguments {
	struct mm_struct___arguments *mm;
	struct fs_struct___arguments *fs;
	struct {
		struct {
			unsigned long sig[1];
		} signal;
	} pending;
};

struct in6_addr___arguments {
	int unused;
};

struct sock_common___arguments {
	__u32 skc_daddr, skc_rcv_saddr;
	__u16 skc_dport, skc_num, skc_family;
	struct in6_addr___arguments skc_v6_daddr, skc_v6_rcv_saddr;
};

struct sock___arguments {
	struct sock_common___arguments __sk_common;
	__u16 sk_type, sk_protocol;
};

struct socket___arguments {
	struct sock___arguments *sk;
};

struct sockaddr_un___arguments {
	char sun_path[108];
};

struct unix_address___arguments {
	int len;
	struct sockaddr_un___arguments name[];
};

struct unix_sock___arguments {
	struct unix_address___arguments *addr;
	void *peer;
};

#pragma clang attribute pop
