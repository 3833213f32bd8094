/*
 * Cgroups are selected by a hash of their path, not by id: systemd makes a service's cgroup anew at each restart.
 * A path's hash is its parent's times CGROUP_FACTOR, plus the hash of its last name. That of "/" is 0.
 */
#pragma once

#include <linux/types.h>

#define CGROUP_FACTOR 0x9e3779b97f4a7c15ULL
#define CGROUP_FACTOR_INVERSE 0xf1de83e19937733dULL

_Static_assert(CGROUP_FACTOR_INVERSE *CGROUP_FACTOR == 1, "a name can be taken off a hash again");

/* The hash of a name is 0, with each of its bytes added by this. */
static inline __u64 cgroup_name_hash(__u64 hash, __u8 byte)
{
	hash = (hash + byte) * 0xff51afd7ed558ccdULL;
	return hash ^ hash >> 29;
}
