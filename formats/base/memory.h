/* Allocation, growing arrays and scope cleanup. Running out of memory ends the program with a message. */
#pragma once

#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

/* Marks a function that a busy path seldom calls, so that the path is compiled without it. */
#define SELDOM __attribute__((noinline, cold))

/* The same for one that must still be quick, or whose caller goes on: gcc may take all that follows for cold too. */
#define APART __attribute__((noinline))

/* Have the compiler lay a busy path out straight. */
#define RARELY(condition) __builtin_expect_with_probability(!!(condition), 0, 0.99)
#define USUALLY(condition) __builtin_expect_with_probability(!!(condition), 1, 0.99)

__attribute__((noreturn)) void out_of_memory(void);
__attribute__((returns_nonnull)) void *xcalloc(size_t count, size_t size);
__attribute__((returns_nonnull)) void *xrealloc(void *memory, size_t count, size_t size);
__attribute__((returns_nonnull)) char *xstrdup(const char *text);
__attribute__((returns_nonnull)) char *xstrndup(const char *text, size_t length);
__attribute__((returns_nonnull, format(printf, 1, 2))) char *xasprintf(const char *format, ...);
__attribute__((returns_nonnull, format(printf, 1, 0))) char *xvformat(const char *format, va_list arguments);
__attribute__((returns_nonnull)) FILE *xopen_memstream(char **text, size_t *length);

/* A growing array of `type`, empty when zeroed. Its owner frees `items`, which moves as it grows. */
#define VEC(type)                                                                                                      \
	struct {                                                                                                       \
		type *items; /* NOLINT(bugprone-macro-parentheses): a type */                                          \
		size_t count, room;                                                                                    \
	}

/* Appends a zeroed item and returns its address. */
#define vec_add(vec)                                                                                                   \
	((__typeof__((vec)->items))vec_grow(&(vec)->items, &(vec)->count, &(vec)->room, sizeof *(vec)->items))

/* NOLINTBEGIN(bugprone-macro-parentheses): a declaration */
#define vec_for_each(item, vec)                                                                                        \
	for (__typeof__(*(vec)->items) *item = (vec)->items; item && item < (vec)->items + (vec)->count; item++)
/* NOLINTEND(bugprone-macro-parentheses) */

SELDOM void vec_make_room(void *items, size_t *room, size_t size);

__attribute__((returns_nonnull)) static inline void *vec_grow(void *items, size_t *count, size_t *room, size_t size)
{
	char *array;

	if (*count == *room)
		vec_make_room(items, room, size);
	memcpy(&array, items, sizeof array);
	return memset(array + (*count)++ * size, 0, size);
}

/* qsort that takes an empty array. */
void sort_items(void *items, size_t count, size_t size, int (*compare)(const void *, const void *));

/* -1, 0 or 1, for comparison functions. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#define AUTO_FREE __attribute__((cleanup(cleanup_free)))
#define AUTO_CLOSE __attribute__((cleanup(cleanup_close)))
#define AUTO_FCLOSE __attribute__((cleanup(cleanup_fclose)))

/* AUTO(thing) frees a `struct thing *` with thing_free when it leaves its scope, once DEFINE_AUTO(thing) is seen. */
#define AUTO(name) __attribute__((cleanup(cleanup_##name))) struct name *
#define DEFINE_AUTO(name)                                                                                              \
	static inline void cleanup_##name(struct name **object)                                                        \
	{                                                                                                              \
		name##_free(*object);                                                                                  \
	}

/* Takes a pointer out of a variable that would otherwise be cleaned up. */
#define TAKE(pointer)                                                                                                  \
	({                                                                                                             \
		__typeof__(pointer) taken_ = (pointer);                                                                \
		(pointer) = NULL;                                                                                      \
		taken_;                                                                                                \
	})

static inline void cleanup_free(void *pointer)
{
	free(*(void **)pointer);
}

static inline void cleanup_close(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

static inline void cleanup_fclose(FILE **file)
{
	if (*file)
		fclose(*file);
}
