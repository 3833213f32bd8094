/* What the spelling of a path's segments says about them, before anything is learned from the traffic. */
#pragma once

#include "collectors/protocols/span.h"

#define PATH_SIZE 160
#define PATH_DEEPEST 10
#define SEGMENT_ID ":id"
#define SEGMENT_REST "..."

/*
 * Writes a path that begins with a slash with no query or parameters, and with ":id" for each segment that is not made
 * of words. One that is too long or too deep ends in "/...".
 */
void path_fold_ids(const char *path, char out[static PATH_SIZE]);

/*
 * Copies a path with "0" for each segment that is a number or a UUID, so that paths that plainly fold alike become
 * equal. Returns the length, which is no more than the path's. It writes no NUL.
 */
size_t path_blank_numbers(const char *path, char *out);

/* Whether it is one of those that path_fold_ids puts in, or empty. */
bool segment_is_fixed(struct span segment);

enum segment_shape {
	SHAPE_WORD,	  /* orders */
	SHAPE_IDENTIFIER, /* GetUserByID, shop.Cart */
	SHAPE_PAIR,	  /* sign_in, jane.doe */
	SHAPE_PHRASE,	  /* red-wool-socks */
	SHAPE_FILE,	  /* logo.png */
	SHAPES,
};

enum segment_shape segment_shape(struct span segment);

/* The ending of a well-known type of file, with its dot; else empty. */
struct span segment_file_type(struct span segment);

/* Whether it is spelled like a token or like a person's full name. */
bool segment_looks_private(struct span segment);

/* Whether it is a word such as "new" or "search", which sites put beside their ids. */
bool segment_is_usual_page(struct span segment);

/* What usually comes after a segment. */
enum sequel_kind {
	FOLLOWED_BY_ANYTHING,
	FOLLOWED_BY_ROUTES,  /* api, v2 */
	FOLLOWED_BY_PRIVATE, /* users, token */
};

enum sequel_kind segment_sequel(struct span segment);
