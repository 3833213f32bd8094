/* The kernel's types, with only the fields that the hooks read. CO-RE finds their offsets when the programs load. */
#pragma once

#include <linux/bpf.h>
#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#define TASK_RUNNING 0
#define TASK_UNINTERRUPTIBLE 0x2
#define PF_EXITING 0x4
#define PF_IO_WORKER 0x10
#define PF_KTHREAD 0x200000
#define SIGNAL_GROUP_EXIT 0x4
#define FMODE_CREATED 0x100000
#define O_TMPFILE_BIT 020000000
#define S_IFMT 0170000
#define S_IFSOCK 0140000
#define S_IFREG 0100000
#define S_IFIFO 0010000
#define AF_UNIX 1
#define AF_INET 2
#define AF_INET6 10
#define SOCK_STREAM 1
#define IPPROTO_TCP 6
#define IPPROTO_MPTCP 262
#define LONGEST_TCP_HEADER 60
#define TCP_SYN_SENT 2
#define TCP_LISTEN 10
#define MSG_PEEK 0x2
#define MSG_ERRQUEUE 0x2000
#define AT_EXECFN 31
#define ENOSYS 38
#define MAX_ERRNO 4095
#define ERESTARTSYS 512
#define ERESTART_RESTARTBLOCK 516
#define GFP_USER_PAGE 0xa /* __GFP_HIGHMEM | __GFP_MOVABLE */
#define GFP_ZERO 0x100
#define GFP_KSWAPD_RECLAIM 0x800

enum {
	MM_FILEPAGES,
	MM_ANONPAGES,
	MM_SWAPENTS,
	MM_SHMEMPAGES,
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

typedef struct {
	int counter;
} atomic_t;

typedef struct {
	long counter;
} atomic64_t;

typedef struct {
	unsigned int val;
} kuid_t;

struct cred {
	kuid_t euid;
};

struct ns_common {
	unsigned int inum;
};

struct pid_namespace {
	struct ns_common ns;
};

struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct pid {
	unsigned int level;
	struct upid numbers[1];
};

struct kernfs_node {
	const char *name;
	__u64 id;
};

struct cgroup_subsys_state {
	struct cgroup *cgroup;
	struct cgroup_subsys_state *parent;
};

struct cgroup {
	struct cgroup_subsys_state self;
	struct kernfs_node *kn;
};

struct css_set {
	struct cgroup *dfl_cgrp;
};

struct inode {
	unsigned short i_mode;
	unsigned long i_ino;
};

struct qstr {
	const unsigned char *name;
};

struct dentry {
	struct {
		void *pprev;
	} d_hash;
	struct dentry *d_parent;
	struct super_block *d_sb;
	struct qstr d_name;
};

struct path {
	struct dentry *dentry;
};

struct file {
	struct path f_path;
	struct inode *f_inode;
	unsigned int f_mode, f_flags;
	void *private_data;
	struct {
		atomic64_t refcnt; /* one less than the references */
	} f_ref;
};

struct file___before_6_13 {
	atomic64_t f_count;
};

struct fdtable {
	unsigned int max_fds;
	struct file **fd;
};

struct files_struct {
	struct fdtable *fdt;
};

struct percpu_counter {
	__s64 count;
};

struct timespec64 {
	long long tv_sec;
	long tv_nsec;
};

struct mm_struct {
	void *pgd;
	struct {
		__u64 ctx_id;
		atomic64_t tlb_gen;
	} context;
	unsigned long start_stack, env_end, hiwater_rss, exec_vm;
	unsigned long saved_auxv[1];
	struct percpu_counter rss_stat[4];
	struct file *exe_file;
};

struct mm_rss_stat___before_6_2 {
	atomic64_t count[4];
};

struct mm_struct___before_6_2 {
	struct mm_rss_stat___before_6_2 rss_stat;
};

struct signal_struct {
	atomic_t live;
	int group_exit_code;
	unsigned int flags;
	unsigned long maxrss;
};

struct thread_info {
	__u32 status;
};

struct thread_struct {
	unsigned long fsbase;
};

struct sched_entity {
	__u64 sum_exec_runtime;
};

struct sched_info {
	unsigned long long run_delay;
};

struct task_group {
	struct task_group *parent;
	struct {
		__u64 throttled_time;
	} cfs_bandwidth;
};

struct task_struct {
	struct thread_info thread_info;
	unsigned int __state;
	void *stack;
	struct task_group *sched_task_group;
	bool throttled;
	void *reclaim_state, *io_uring;
	char comm[16];
	unsigned int flags;
	struct sched_entity se;
	struct sched_info sched_info;
	struct mm_struct *mm;
	int exit_code, pid, tgid;
	struct task_struct *real_parent, *group_leader;
	struct pid *thread_pid;
	unsigned long min_flt, maj_flt;
	const struct cred *real_cred;
	struct fs_struct *fs;
	struct files_struct *files;
	struct {
		struct {
			unsigned long sig[1];
		} signal;
	} pending;
	struct signal_struct *signal;
	unsigned long sas_ss_sp, sas_ss_size;
	struct css_set *cgroups;
	void *bpf_storage;
	struct thread_struct thread;
};

struct hrtimer_sleeper {
	struct task_struct *task;
};

struct linux_binprm {
	const char *filename;
};

struct in6_addr {
	__u8 bytes[16];
};

struct sock_common {
	__u32 skc_daddr, skc_rcv_saddr;
	unsigned int skc_hash;
	__u16 skc_dport, skc_num;
	unsigned short skc_family;
	unsigned char skc_state;
	struct in6_addr skc_v6_daddr, skc_v6_rcv_saddr;
};

struct sock {
	struct sock_common __sk_common;
	struct {
		__u32 qlen;
	} sk_receive_queue;
	__u32 sk_max_ack_backlog;
	__u16 sk_type, sk_protocol;
	struct socket *sk_socket;
	struct pid *sk_peer_pid;
};

struct socket {
	struct file *file;
	struct sock *sk;
};

struct unix_address {
	struct {
		atomic_t refs;
	} refcnt;
	int len;
	struct sockaddr_un {
		__u16 sun_family;
	} name[1];
};

struct unix_sock {
	struct unix_address *addr;
	struct sock *peer;
};

struct tcp_sock {
	__u16 tcp_header_len;
	__u32 rcv_nxt, copied_seq, snd_una, write_seq;
	__u64 bytes_received, bytes_acked;
};

struct mptcp_sock {
	struct {
		bool server_side;
	} pm;
};

struct sk_buff {
	unsigned int len;
	unsigned char *data;
};

/* The verifier's own list of special functions, which tells whether bpf_rdonly_cast is there. */
enum special_kfunc_type {
	KF_bpf_rdonly_cast,
};

struct bpf_iter__task {
	struct task_struct *task;
};

#pragma clang attribute pop

/*
 * A function that the verifier checks once, apart from its callers, which keeps loading quick. It must test its
 * pointer arguments for NULL, and cannot be handed a task. Calls may nest only 8 deep.
 */
#define GLOBAL __noinline int

/* Reads memory that another CPU, or an interrupt, may be writing. */
#define READ_ONCE(place) (*(volatile __typeof__(place) *)&(place))

#define MIN(a, b) ((a) < (b) ? (a) : (b))

/* `a` less `b`, or 0. */
static __always_inline __u64 excess(__u64 a, __u64 b)
{
	return a > b ? a - b : 0;
}

/* `value`, at most `most`, in a form whose bound the compiler cannot hide from the verifier. */
static __always_inline __u64 at_most(__u64 value, __u64 most)
{
	barrier_var(value);
	if (value > most)
		value = most;
	barrier_var(value);
	return value;
}

/* The verifier allows no arithmetic on a pointer, but takes half of one for a number. */
static __always_inline __u32 low_half(const void *pointer)
{
	__u32 half;

	asm volatile("%0 = %1" : "=w"(half) : "w"((__u32)(__u64)pointer));
	return half;
}

/* A bijection that spreads every bit of its argument over the result. */
static __always_inline __u64 scatter(__u64 value)
{
	value = (value ^ value >> 32) * 0x9e3779b97f4a7c15ULL;
	value = (value ^ value >> 29) * 0xbf58476d1ce4e5b9ULL;
	return value ^ value >> 32;
}

/* From Linux 6.2 on, an address can be given a type and then read with plain loads, which are far cheaper. */
extern void *bpf_rdonly_cast(const void *object, __u32 type) __ksym __weak;

static __always_inline bool can_cast(void)
{
	return bpf_core_enum_value_exists(enum special_kfunc_type, KF_bpf_rdonly_cast);
}

#define KERNEL_CAST(type, address) ((struct type *)bpf_rdonly_cast(address, bpf_core_type_id_kernel(struct type)))

/* A number in the kernel's `struct type` at any address; 0 if that cannot be read. */
#define KERNEL_FIELD(type, address, field)                                                                             \
	({                                                                                                             \
		struct type *at_ = (struct type *)(address);                                                           \
		can_cast() ? KERNEL_CAST(type, at_)->field : BPF_CORE_READ(at_, field);                                \
	})

/* The word at a kernel address, where can_cast(). Any type that begins with a whole word would do. */
#define CAST_WORD(address) ((__u64)KERNEL_CAST(timespec64, (const void *)(address))->tv_sec)

/* The same on any kernel; 0 if it cannot be read. */
static __always_inline __u64 kernel_word(__u64 address)
{
	__u64 word = 0;

	if (can_cast())
		return CAST_WORD(address);
	bpf_probe_read_kernel(&word, sizeof word, (const void *)address);
	return word;
}

/* As KERNEL_FIELD for a pointer, which comes as a plain number: only such can be handed to a GLOBAL function. */
#define KERNEL_POINTER(type, address, field) kernel_word((__u64)(address) + bpf_core_field_offset(struct type, field))

/* The file behind a descriptor of the current task, for BPF_CORE_READ; NULL if there is none. */
static __always_inline struct file *file_of(__u32 fd)
{
	struct fdtable *table = bpf_get_current_task_btf()->files->fdt;

	return fd < table->max_fds ? (struct file *)kernel_word((__u64)(table->fd + fd)) : NULL;
}
