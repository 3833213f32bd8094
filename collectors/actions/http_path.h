/* Reduces the target of an HTTP request to the part that says what kind of request it is. */
#pragma once

#include "collectors/protocols/span.h"

#define HTTP_PATH_SIZE 160

/*
 * Writes the target's path with no host, query or parameters, and with each id as ":id". A path that is too long or
 * too deep, or that may go on after `target` because `whole` is false, ends in "/...".
 */
void http_fold_path(struct span target, bool whole, char out[static HTTP_PATH_SIZE]);
