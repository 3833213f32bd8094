/*
 * Finds how much of each stack can be on a heavy path, without building the call tree: for deep stacks that all differ,
 * that tree is many times the size of the tape.
 */
#pragma once

#include "postproc/analyses/profile.h"

/*
 * For each of the profile's shares, its stack, or a caller of it at which its path already weighs less than `least`.
 * The caller frees the array.
 */
const struct stack **heavy_paths_shorten(const struct profile *profile, double least);
