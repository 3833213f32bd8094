/* Says when a thread is doing the virtual machine's own work, or is waiting for it. */
#pragma once

#include "collectors/runtimes/hotspot/vm.h"

/* Keeps a symbol of the library, if it is one that shows such work. */
void hotspot_work_learn(struct hotspot_facts *facts, const char *name, uint64_t address, uint64_t size);

/* Puts the frame that names the work outside the virtual machine's native frames, if there is any. */
void hotspot_work_put(struct hotspot *vm, struct runtime_stack *stack);
