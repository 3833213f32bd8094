/*
 * Every kind of record on a tape. Encoding, decoding and `txreport --dump` all follow these lists, and docs/tape.md
 * explains them. A released type keeps its number, and its fields keep their order: new ones go at the end, and read
 * as zero (OPTIONAL as unknown) from an older tape.
 */
#pragma once

#include "formats/tape/entry_kind.h"
#include "formats/tape/records_pr.h"

#include <stddef.h>
#include <stdint.h>

#define TAPE_UNKNOWN UINT64_MAX

struct tape_list {
	const uint64_t *items;
	size_t count;
};

/* The kinds of field, and their types in memory. */
#define FIELD_NUMBER uint64_t
#define FIELD_SIGNED int64_t
#define FIELD_OPTIONAL uint64_t /* TAPE_UNKNOWN when it was not measured */
#define FIELD_TIME uint64_t	/* CLOCK_MONOTONIC; record_run relates it to the wall clock */
#define FIELD_TEXT const char * /* any bytes but NUL; NULL is written as empty */
#define FIELD_LIST struct tape_list
#define FIELD_ID uint32_t /* names a definition of the same volume; 0 is none */

enum module_kind {
	MODULE_FILE,
	MODULE_KERNEL,
	MODULE_VDSO,
	MODULE_JIT,
	MODULE_UNMAPPED, /* no mapping is known: the displacement is the address itself */
	MODULE_SCRIPT, /* an interpreter's or a virtual machine's functions: only the name says which one a frame is */
	MODULE_ACTIVITY, /* no code: the frame's function says what the runtime was doing, such as "garbage collection"
			  */
};

/* Why a stack stops short of its outermost frame. */
enum stack_cut {
	CUT_NONE,
	CUT_DEPTH,   /* more frames than the limit */
	CUT_BYTES,   /* the copy of the stack ended, or a page of it was not resident */
	CUT_NO_RULE, /* code with neither unwind information nor a frame pointer */
	CUT_NO_MAPPING,
	CUT_CALL_SITE, /* unwound only as far as the call site, on purpose */
};

enum probe_kind {
	PROBE_MACRO,	    /* the hooks on any macro of a selected thread */
	PROBE_TRACED_MACRO, /* on those that EA traces */
	PROBE_FUNCTION,	    /* the kernel's way to the probe on an enter or a back */
	PROBE_KINDS,
};

/* clang-format off */

/*
 * Definitions are numbered from 1 within a volume, in one series, by the writer. Each begins with its `id`.
 */
#define RECORD_FIELDS_string(F) F(ID, id) F(TEXT, text)

/* `build_id` is in hexadecimal, or empty. `runtime` is 1 for libc and language runtimes, which are never call sites. */
#define RECORD_FIELDS_module(F) F(ID, id) F(NUMBER, kind) F(TEXT, name) F(TEXT, path) F(TEXT, build_id) F(NUMBER, runtime)

/* `returned_to` is 1 when the displacement is a return address, which is named by the call before it. */
#define RECORD_FIELDS_frame(F) F(ID, id) F(ID, module) F(NUMBER, displacement) F(NUMBER, returned_to)

/* A stack is its innermost frame and the stack of its caller. A cut one begins with a node that has `cut` and no frame. */
#define RECORD_FIELDS_stack(F) F(ID, id) F(ID, caller) F(ID, frame) F(NUMBER, cut)

/* One program image. `ancestors` are pids, nearest first. A program of 0 means that the process's record was lost. */
#define RECORD_FIELDS_process(F) F(ID, id) F(NUMBER, serial) F(NUMBER, pid) F(ID, program) F(ID, executable) \
	F(LIST, ancestors)

/* Whose an event is: all that selection looks at. Outside requests, functions and markers, `action` and `peer` are 0. */
#define RECORD_FIELDS_context(F) F(ID, id) F(ID, process) F(ID, owner) F(ID, cgroup) F(NUMBER, kind) F(ID, action) \
	F(ID, peer)

/*
 * What a frame is called; it may come later than the frame's first use, or never. All its ids but `frame` are strings.
 * `function` is 0 outside every symbol, and `start` is then the start of the FDE if there is one. `displacement` is
 * that of the instruction: for a return address, of the call. `inlined` holds a function, a file and a line for each
 * inlined call, innermost first; `function`, `file` and `line` are those of the real function around them. `runtime`
 * is 1 for runtime code linked into an application's module.
 */
#define RECORD_FIELDS_name(F) F(ID, frame) F(ID, function) F(OPTIONAL, start) F(ID, object) F(ID, file) \
	F(NUMBER, line) F(NUMBER, displacement) F(ID, instruction) F(LIST, inlined) F(NUMBER, runtime)

/* Opens each volume. `run` is random, and the same in all of a run's volumes. `rate` is EI's, or 0. */
#define RECORD_FIELDS_run(F) F(NUMBER, run) F(NUMBER, started) F(NUMBER, started_wall_ns) F(TEXT, host) \
	F(TEXT, kernel) F(TEXT, version) F(TEXT, analyses) F(TEXT, selection) F(NUMBER, cpus) F(NUMBER, rate)

/* The string `action`, wherever a context has it for its action, reads as the string `name`. The last one holds. */
#define RECORD_FIELDS_rename(F) F(ID, action) F(ID, name)

/*
 * Events. Each begins with its `time`. They are in the order of collection, which is not the order of time.
 */

/* About one a second, and at a switch: it covers the `span_ns` before `time`. Costs are those of that span. */
#define RECORD_FIELDS_tick(F) F(TIME, time) F(NUMBER, span_ns) F(NUMBER, collector_cpu_ns) \
	F(OPTIONAL, probes_cpu_ns) F(NUMBER, collector_rss)

/* `count` more records of `analysis` ("run" for those that all share) were lost. */
#define RECORD_FIELDS_loss(F) F(TIME, time) F(TEXT, analysis) F(TEXT, cause) F(NUMBER, count)

/* A choice made or a limit met, which the report prints. The counts of equal notes add up; 0 is no count. */
#define RECORD_FIELDS_note(F) F(TIME, time) F(TEXT, analysis) F(TEXT, text) F(NUMBER, count)

/* A number that holds from `time` on, such as a rate that the governor lowered. */
#define RECORD_FIELDS_setting(F) F(TIME, time) F(TEXT, name) F(NUMBER, value)

/* EI. It stands for `weight_us` of CPU time. `entry` is 0 outside requests, functions and markers. */
#define RECORD_FIELDS_sample(F) F(TIME, time) F(ID, context) F(NUMBER, entry) F(NUMBER, tid) F(NUMBER, cpu) \
	F(ID, stack) F(NUMBER, weight_us)

/* MA, exact unless `estimated`. `count` includes `errors` and the calls that a signal `interrupted`. */
#define RECORD_FIELDS_tally(F) F(TIME, time) F(ID, context) F(ID, macro) F(NUMBER, count) F(NUMBER, errors) \
	F(NUMBER, interrupted) F(OPTIONAL, elapsed_ns) F(NUMBER, estimated)

/* MA: `samples` calls that were seen, and stand for `weight`. Version 0.1.0 did not write `samples`. */
#define RECORD_FIELDS_site(F) F(TIME, time) F(ID, context) F(ID, macro) F(OPTIONAL, cpu) F(ID, stack) \
	F(NUMBER, weight) F(NUMBER, samples)

/*
 * RC: an entry that began at `time`, standing for `weight` of them.
 * elapsed_ns = queued_ns + (cpu_ns - after_ns) + ready_ns + blocked_ns + aside_ns, where after_ns is the CPU used after
 * the last reply. `queued_ready_ns` is the part of queued_ns that its thread waited for a CPU. `turns` holds a tid, an
 * offset from `time` and a length for each of the longest stretches that it held a thread. `shift_weight` is the factor
 * of `weight` that is due to rests of the hooks, in which its neighbours were missed together; now always 1.
 * `inferred_ns` is the part of cpu_ns that is the entry's only by inference. A request and the call that sent it have
 * the same `link`, which is 0 if unknown. `trace_high` and `trace_low` are a W3C trace id.
 */
#define RECORD_FIELDS_entry(F) F(TIME, time) F(ID, context) F(NUMBER, entry) F(NUMBER, tid) F(NUMBER, flags) \
	F(NUMBER, weight) F(NUMBER, elapsed_ns) F(OPTIONAL, queued_ns) F(NUMBER, cpu_ns) F(NUMBER, after_ns) \
	F(NUMBER, ready_ns) F(NUMBER, blocked_ns) F(NUMBER, aside_ns) F(NUMBER, queued_ready_ns) F(OPTIONAL, macros) \
	F(OPTIONAL, finds) F(OPTIONAL, files) F(OPTIONAL, getfcs) F(OPTIONAL, bytes_read) F(OPTIONAL, bytes_written) \
	F(NUMBER, minor_faults) F(NUMBER, major_faults) F(OPTIONAL, small_frames) F(OPTIONAL, huge_frames) \
	F(OPTIONAL, peak_rss) F(OPTIONAL, exit) F(OPTIONAL, signal) F(OPTIONAL, commands) F(LIST, turns) \
	F(NUMBER, shift_weight) F(ID, status) F(ID, statement) F(NUMBER, trace_high) F(NUMBER, trace_low) \
	F(NUMBER, inferred_ns) F(NUMBER, link)

/*
 * RC: a macro that began at `time` and blocked, standing for `weight` like it. `entry` is 0 for a wait between entries
 * or, with `shared`, one that served several. It precedes its entry's record. In totals it counts `entry_weight` times
 * that: the weight of its entry. With `aside`, the entry held no thread meanwhile, as a parked goroutine does not, and
 * `macro` is 0. `reason` is a runtime's or the kernel's word for the wait, and `file` is what it read, wrote or synced.
 * `waker` is an enum waker_kind: a selected thread has its tid, and the entry that it was working for, if any; one
 * outside has only its program and cgroup. `inferred` says that the wait is this entry's only by inference.
 * `waker_stack` is where a goroutine let go of a mutex, if it worked for no other entry, or for one only by inference.
 */
#define RECORD_FIELDS_wait(F) F(TIME, time) F(ID, context) F(NUMBER, entry) F(NUMBER, tid) F(ID, macro) F(ID, stack) \
	F(NUMBER, elapsed_ns) F(NUMBER, blocked_ns) F(NUMBER, weight) F(NUMBER, shared) F(NUMBER, entry_weight) \
	F(NUMBER, aside) F(ID, reason) F(ID, file) F(NUMBER, waker) F(NUMBER, waker_tid) F(NUMBER, waker_entry) \
	F(ID, waker_program) F(ID, waker_cgroup) F(NUMBER, inferred) F(ID, waker_stack)

/*
 * RC: `entry` sent bytes to `address` at `time`, on a connection that its process opened, and read the last of the
 * answer `elapsed_ns` later. It precedes its entry's record. Over TCP, `link` is the sequence number of the first byte
 * sent, so it holds between hosts. On a Unix socket it is the same for all of the connection's calls, and only their
 * times tell them apart. `inferred` says that the call is this entry's only by inference.
 */
#define RECORD_FIELDS_call(F) F(TIME, time) F(ID, context) F(NUMBER, entry) F(NUMBER, tid) F(ID, address) \
	F(NUMBER, link) F(NUMBER, elapsed_ns) F(NUMBER, inferred) F(NUMBER, entry_weight)

/*
 * RC: a thread was runnable from `time` for `elapsed_ns`, and had no CPU. `entry` is what it was working for, or 0. For
 * `held_ns` of that, the longest of any, one other thread had the CPU that it then got. A selected holder has its tid
 * and entry; one outside has 0 for both. `throttled` says that the waiting thread's cgroup ran out of its quota.
 */
#define RECORD_FIELDS_delay(F) F(TIME, time) F(ID, context) F(NUMBER, entry) F(NUMBER, tid) F(NUMBER, elapsed_ns) \
	F(NUMBER, held_ns) F(NUMBER, holder_tid) F(NUMBER, holder_entry) F(ID, holder_program) F(ID, holder_cgroup) \
	F(NUMBER, throttled)

/* RC: where a process's CPU went since its last ledger. `kernel_cpu_ns` is of one thread, so only sums compare. */
#define RECORD_FIELDS_ledger(F) F(TIME, time) F(ID, context) F(NUMBER, kernel_cpu_ns) F(NUMBER, entries_cpu_ns) \
	F(NUMBER, shared_cpu_ns) F(NUMBER, between_cpu_ns) F(NUMBER, rested_cpu_ns)

/* EA: one macro, "enter" or "back" of a caught entry. `error` is a string such as ENOENT. One entry's are in order. */
#define RECORD_FIELDS_step(F) F(TIME, time) F(ID, context) F(NUMBER, entry) F(NUMBER, tid) F(NUMBER, nest) \
	F(ID, stack) F(ID, macro) F(TEXT, parameters) F(NUMBER, returned) F(SIGNED, result) F(ID, error) \
	F(OPTIONAL, elapsed_ns)

/* EA: follows the last step of a caught entry that began at `time`. `lost` of its steps are missing. */
#define RECORD_FIELDS_caught(F) F(TIME, time) F(ID, context) F(NUMBER, entry) F(NUMBER, flags) F(NUMBER, elapsed_ns) \
	F(NUMBER, cpu_ns) F(NUMBER, lost)

/* Since the last like it, a `probe` (enum probe_kind) added about `added_ns` to the targets' time, in so many events. */
#define RECORD_FIELDS_calibration(F) F(TIME, time) F(NUMBER, probe) F(NUMBER, events) F(NUMBER, added_ns)

/* Types below RECORD_FIRST_EVENT go in definition blocks, which a reader takes first. */
#define RECORD_FIRST_EVENT 16
#define RECORD_TYPES(R) \
	R(1, STRING, string) \
	R(2, MODULE, module) \
	R(3, FRAME, frame) \
	R(4, STACK, stack) \
	R(5, PROCESS, process) \
	R(6, CONTEXT, context) \
	R(7, NAME, name) \
	R(8, RUN, run) \
	R(9, RENAME, rename) \
	R(16, TICK, tick) \
	R(17, LOSS, loss) \
	R(18, NOTE, note) \
	R(19, SETTING, setting) \
	R(20, SAMPLE, sample) \
	R(21, TALLY, tally) \
	R(22, SITE, site) \
	R(23, ENTRY, entry) \
	R(24, WAIT, wait) \
	R(25, LEDGER, ledger) \
	R(26, STEP, step) \
	R(27, CAUGHT, caught) \
	R(28, CALIBRATION, calibration) \
	R(29, CALL, call) \
	R(30, DELAY, delay) \
	RECORD_TYPES_PR(R)

/* clang-format on */

#define RECORD_ENUMERATOR(number, NAME, name) RECORD_##NAME = (number),
enum record_type {
	RECORD_TYPES(RECORD_ENUMERATOR)
};

/* struct record_string, struct record_module and so on. */
#define RECORD_MEMBER(kind, name) FIELD_##kind name;
#define RECORD_STRUCT(number, NAME, name)                                                                              \
	struct record_##name {                                                                                         \
		RECORD_FIELDS_##name(RECORD_MEMBER)                                                                    \
	};
RECORD_TYPES(RECORD_STRUCT)

/* A record of any type. */
#define RECORD_CHOICE(number, NAME, name) struct record_##name name;
struct record {
	enum record_type type;
	union {
		RECORD_TYPES(RECORD_CHOICE)
	};
};
