/*
 * txprof.h: lets a program tell txprof where its units of work begin and end. SPDX-License-Identifier: MIT
 *
 *	txprof_begin(job->number, "book");	on the thread that takes the job in
 *	txprof_suspend(job->number);		before the job is queued
 *	txprof_resume(job->number);		on the thread that takes it off the queue
 *	txprof_end(job->number);
 *
 * Copy this file into your tree: there is nothing to link. While nobody traces the process, a call is one load and one
 * branch. With TXPROF_DISABLE defined, or anywhere but x86-64 Linux with GCC or Clang, it is no code at all, though
 * its arguments are still evaluated. No call fails, allocates or changes errno, and any thread or signal handler may
 * make one.
 *
 * An id is any number but TXPROF_CURRENT that is unique among the process's open entries: a counter, a slot or an
 * address. It is free again after txprof_end. A call that names no open entry does nothing, so tracing can start at any
 * moment. Text is copied during the call, and may be NULL.
 */
#ifndef TXPROF_H
#define TXPROF_H

#include <stddef.h>
#include <stdint.h>

/* In place of an id: the entry that the calling thread works for, even a request that txprof found by itself. */
#define TXPROF_CURRENT UINT64_MAX

/* Whether the process is being traced, for skipping work that only builds an action or an owner. */
static inline int txprof_enabled(void);

/*
 * Begins an entry, and has the calling thread work for it. A thread works for one entry at a time, so this suspends any
 * other. An entry that is still open under the same id ends here.
 */
static inline void txprof_begin(uint64_t id, const char *action);

/* The calling thread stops working for the entry. Its elapsed time runs on, as time set aside. */
static inline void txprof_suspend(uint64_t id);

/* The calling thread works for the entry from now on, and suspends any other. */
static inline void txprof_resume(uint64_t id);

/* Ends the entry, from any thread. */
static inline void txprof_end(uint64_t id);

/* Says what kind of work the entry is. Reports have a row for each action, so leave keys and numbers out of it. */
static inline void txprof_set_action(uint64_t id, const char *action);

/* Says whom the entry works for, such as a tenant. Until then its owner is the Unix user. */
static inline void txprof_set_owner(uint64_t id, const char *owner);

/* The same for text that has a length, and need not end in a NUL. */
static inline void txprof_begin_n(uint64_t id, const char *action, size_t length);
static inline void txprof_set_action_n(uint64_t id, const char *action, size_t length);
static inline void txprof_set_owner_n(uint64_t id, const char *owner, size_t length);

/*
 * The rest is how it is done. Each call is a USDT probe of the provider "txprof", with the id in rdi, the text in rsi
 * and its length in rdx. Names that end in an underscore are not for use outside this file.
 */

/* The most bytes of a text that are looked at. */
#define TXPROF_TEXT_LIMIT_ 256

#if !defined(TXPROF_DISABLE) && defined(__GNUC__) && defined(__linux__) && defined(__x86_64__) && defined(__LP64__)

/* Defines a zeroed symbol once for the whole module, however many files include this one. */
#define TXPROF_SYMBOL_(name, section, flags, group, alignment, size)                                                   \
	".ifndef " name "\n"                                                                                           \
	".pushsection " section ", \"" flags "G\", @progbits, " group ", comdat\n"                                     \
	".weak " name "\n"                                                                                             \
	".hidden " name "\n"                                                                                           \
	".balign " alignment "\n" name ": .zero " size "\n"                                                            \
	".size " name ", " size "\n"                                                                                   \
	".popsection\n"                                                                                                \
	".endif\n"

/* clang-format off */
#define TXPROF_PROBE_(name, id, text, length) \
	__asm__ __volatile__( \
		TXPROF_SYMBOL_("_.stapsdt.base", ".stapsdt.base", "a", ".stapsdt.base", "1", "1") \
		"770: nop\n" \
		".pushsection .note.stapsdt, \"?\", @note\n" \
		".balign 4\n" \
		".4byte 8, 773f - 772f, 3\n" \
		".asciz \"stapsdt\"\n" \
		"772: .8byte 770b, _.stapsdt.base, txprof_tracers_\n" \
		".asciz \"txprof\", \"" name "\", \"8@%%rdi 8@%%rsi 8@%%rdx\"\n" \
		"773: .balign 4\n" \
		".popsection\n" \
		: : "D"(id), "S"(text), "d"(length) : "memory")

/*
 * The kernel counts tracers in the first writable mapping that holds the counter's page of the file. Some linkers let
 * two mappings share a page, so the counter starts one of its own.
 */
static inline int txprof_enabled(void)
{
	unsigned tracers;

	__asm__ __volatile__(
		TXPROF_SYMBOL_("txprof_tracers_", ".probes", "aw", "txprof_tracers_", "4096", "2")
		"{movzwl txprof_tracers_(%%rip), %0|movzx %0, word ptr [rip + txprof_tracers_]}"
		: "=r"(tracers));
	return __builtin_expect(tracers != 0, 0) != 0;
}
/* clang-format on */

#else

#define TXPROF_PROBE_(name, id, text, length) ((void)(id), (void)(text), (void)(length))

static inline int txprof_enabled(void)
{
	return 0;
}

#endif

/* A probe cannot wait for a page, so the text is read here first: that brings in one that was never touched. */
static inline size_t txprof_measure_(const volatile char *text, size_t most)
{
	size_t length = 0;

	while (text && length < most && length < TXPROF_TEXT_LIMIT_ && text[length])
		length++;
	return length;
}

#define TXPROF_MARK_(name, id, text, most)                                                                             \
	do {                                                                                                           \
		if (txprof_enabled()) {                                                                                \
			const size_t measured_ = txprof_measure_(text, most);                                          \
			TXPROF_PROBE_(name, id, text, measured_);                                                      \
		}                                                                                                      \
	} while (0)

static inline void txprof_begin_n(uint64_t id, const char *action, size_t length)
{
	TXPROF_MARK_("begin", id, action, length);
}

static inline void txprof_set_action_n(uint64_t id, const char *action, size_t length)
{
	TXPROF_MARK_("action", id, action, length);
}

static inline void txprof_set_owner_n(uint64_t id, const char *owner, size_t length)
{
	TXPROF_MARK_("owner", id, owner, length);
}

static inline void txprof_begin(uint64_t id, const char *action)
{
	txprof_begin_n(id, action, TXPROF_TEXT_LIMIT_);
}

static inline void txprof_set_action(uint64_t id, const char *action)
{
	txprof_set_action_n(id, action, TXPROF_TEXT_LIMIT_);
}

static inline void txprof_set_owner(uint64_t id, const char *owner)
{
	txprof_set_owner_n(id, owner, TXPROF_TEXT_LIMIT_);
}

static inline void txprof_suspend(uint64_t id)
{
	TXPROF_MARK_("suspend", id, "", 0);
}

static inline void txprof_resume(uint64_t id)
{
	TXPROF_MARK_("resume", id, "", 0);
}

static inline void txprof_end(uint64_t id)
{
	TXPROF_MARK_("end", id, "", 0);
}

#endif
