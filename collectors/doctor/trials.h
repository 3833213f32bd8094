/* Learns which analyses work here by running each for a moment, on a child that does nothing. */
#pragma once

#include "collectors/doctor/checks.h"

/* Adds a finding for each analysis. */
void try_analyses(findings *found);
