/* The kernel structs and fields that EA alone reads. libbpf drops the suffix, and finds each field at load time. */
#pragma once

#include "bpf/base/kernel.h"

/* Copied whole: its layout is fixed. */
struct file_place {
	struct vfsmount___arguments *mount;
	struct dentry *dentry;
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct file_system_type___arguments {
	const char *name;
};

struct super_block___arguments {
	unsigned long s_magic;
	struct file_system_type___arguments *s_type;
};

struct vfsmount___arguments {
	struct dentry *mnt_root;
};

struct mount___arguments {
	struct mount___arguments *mnt_parent;
	struct dentry *mnt_mountpoint;
	struct vfsmount___arguments mnt;
};

struct fs_struct___arguments {
	struct path root;
};

struct sockaddr_un___arguments {
	char sun_path[108];
};

struct unix_address___arguments {
	int len;
	struct sockaddr_un___arguments name[];
};

#pragma clang attribute pop
