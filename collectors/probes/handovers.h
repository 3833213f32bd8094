/*
 * Probes the one instruction at which Go's runtime wakes a goroutine that has parked on a mutex. Go hands a mutex over
 * without the kernel, so nothing else shows who held it. An unlock that wakes nobody never gets there.
 */
#pragma once

#include "collectors/probes/remarks.h"

struct handovers;

/* `program` is the one behind every uprobe. `remarks` must outlive the result. */
struct handovers *handovers_new(int program, struct remarks *remarks);

/* The program image `process`, which has `pid`, runs Go and serves. A failure is a remark. */
void handovers_cover(struct handovers *handovers, uint64_t process, uint32_t pid);

void handovers_forget(struct handovers *handovers, uint64_t process);

/* `hits` is the probes' count so far. While they are hit too often to be cheap, they rest. */
void handovers_tick(struct handovers *handovers, uint64_t now, uint64_t hits);

void handovers_free(struct handovers *handovers);
