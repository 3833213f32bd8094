/* What a probed instruction means. The collector works it out, and the kernel side acts on it. */
#pragma once

#include <linux/types.h>

/* Why a function is probed; one may serve several. */
enum probe_purpose {
	PURPOSE_TRACE = 1 << 0, /* --functions */
	PURPOSE_ENTRY = 1 << 1, /* --entry function: */
	PURPOSE_TLS = 1 << 2,
};

enum tls_call {
	TLS_NONE,
	TLS_READ,
	TLS_READ_EX,
	TLS_WRITE,
	TLS_WRITE_EX,
	TLS_FREE,
	TLS_GO_READ,
	TLS_GO_WRITE,
	TLS_WRITE_EX2,
};

enum marker_call {
	MARKER_NONE,
	MARKER_BEGIN,
	MARKER_SUSPEND,
	MARKER_RESUME,
	MARKER_END,
	MARKER_ACTION,
	MARKER_OWNER,
};

enum exit_kind {
	LEAVE_NEVER,
	LEAVE_RETURN,
	LEAVE_JUMP,	     /* a tail call */
	LEAVE_AGAIN,	     /* a jump back to the function's own start, which is no new call */
	LEAVE_JUMP_REGISTER, /* a tail call if the target is outside the function; else a switch */
	LEAVE_JUMP_MEMORY,   /* the same, with the target read from memory */
};

#define CONDITION_ALWAYS 16 /* below it, the condition codes of x86's conditional jumps */
#define NO_REGISTER 16	    /* below it, x86's own numbers of the general registers */
#define PROBE_PARTS 2

/* A way out of a function. */
struct probe_exit {
	__u8 kind;
	__u8 condition;
	__u8 base, index, scale; /* with `displacement`, an indirect jump's operand */
	__u8 unused[3];
	__s32 displacement;
	struct {
		__s32 start; /* from this instruction */
		__u32 size;
	} parts[PROBE_PARTS]; /* for an indirect jump, the function's own code: its body and its cold part */
};

struct probe_site {
	__u32 function; /* its number in the run, from 1; 0 for a marker */
	__u8 enters;	/* the purposes for which a call begins here */
	__u8 leaves;	/* those for which `exit` matters */
	__u8 follows;	/* those that go on past this tail call, because the exits of its target are probed too */
	__u8 tls;	/* enum tls_call */
	__u8 marker;	/* enum marker_call */
	__u8 reach;	/* the enum probe_reach from which a process is meant to have it */
	__u8 in_go;
	__u8 unused;
	struct probe_exit exit;
};

/* A probe's cookie, which less COOKIE_EVERYWHERE is its site's key: the file's number, and the offset in the file. */
#define COOKIE_OFFSET_BITS 40
#define COOKIE_HANDOVER (1ULL << 62)   /* the probe has no site: it is where Go wakes a waiter for a mutex */
#define COOKIE_EVERYWHERE (1ULL << 63) /* the probe is in every process that maps the file */
