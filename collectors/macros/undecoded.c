/* How many arguments the calls with no signature take, so that unused registers are not shown. The rest get six. */
#include "collectors/macros/types.h"

const char *const undecoded_macros[CALL_ARGUMENTS] = {
	[0] = "fork vfork getpid getppid gettid getuid geteuid getgid getegid getuid32 geteuid32 getgid32 getegid32 "
	      "getpgrp setsid pause sync sched_yield munlockall inotify_init restart_syscall rt_sigreturn sigreturn "
	      "vhangup uprobe uretprobe",
	[1] = "uname sysinfo times time personality set_tid_address set_thread_area get_thread_area adjtimex iopl "
	      "io_destroy sched_getscheduler sched_get_priority_max sched_get_priority_min timer_getoverrun "
	      "timer_delete mq_unlink userfaultfd pkey_free memfd_secret",
	[2] = "arch_prctl set_robust_list gettimeofday settimeofday getitimer getgroups setgroups capget capset "
	      "sethostname setdomainname sched_setparam sched_getparam sched_rr_get_interval msgget io_setup "
	      "io_uring_setup timer_gettime clock_settime clock_adjtime ioprio_get inotify_rm_watch mq_notify "
	      "fanotify_init pkey_alloc fsopen delete_module landlock_restrict_self process_mrelease socketcall "
	      "ugetrlimit",
	[3] = "getresuid getresgid setitimer syslog semget semop shmctl msgctl sched_setscheduler sched_setattr "
	      "modify_ldt ioperm io_submit io_cancel timer_create set_mempolicy mq_getsetattr ioprio_set "
	      "get_robust_list signalfd getcpu open_by_handle_at init_module finit_module seccomp bpf membarrier "
	      "open_tree fsmount fspick pidfd_getfd landlock_create_ruleset map_shadow_stack lsm_list_modules",
	[4] = "rseq ptrace semctl semtimedop msgsnd reboot quotactl quotactl_fd timer_settime mq_open migrate_pages "
	      "vmsplice rt_tgsigqueueinfo sched_getattr io_uring_register request_key landlock_add_rule "
	      "set_mempolicy_home_node cachestat futex_wake futex_requeue statmount listmount lsm_get_self_attr "
	      "lsm_set_self_attr",
	[5] = "msgrcv io_getevents remap_file_pages get_mempolicy mq_timedsend mq_timedreceive add_key keyctl "
	      "perf_event_open fanotify_mark name_to_handle_at kcmp move_mount fsconfig process_madvise "
	      "mount_setattr futex_waitv",
};
