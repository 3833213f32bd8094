/* Finds what stays put once a virtual machine has started: its code heaps, its interpreter and its counters. */
#pragma once

#include "collectors/runtimes/hotspot/vm.h"

/* Needs the layout. Fills in the addresses and the kernel side's settings; false if the machine is still starting. */
bool hotspot_survey(struct hotspot *vm);
