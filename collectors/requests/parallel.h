/* Work that ran beside other work of the same entry adds to its CPU time, and not to its elapsed time. */
#pragma once

#include "collectors/requests/work.h"

/* Takes that work out of what a complete entry had used by its reply. */
void parallel_discount(struct work *work);
