/* Goes from a frame of HotSpot's generated code to its caller, with or without a frame pointer. */
#pragma once

#include "collectors/runtimes/hotspot/vm.h"

/*
 * Puts the Java frames that the frame with these registers stands for at `position`, and turns the registers into its
 * caller's. False if there is none to be found, with the stack's cut set.
 */
bool hotspot_walk_frame(struct hotspot *vm, struct runtime_stack *stack, size_t position, struct registers *registers,
			bool returned_to);
