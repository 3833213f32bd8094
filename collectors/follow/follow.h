/* --follow: selects the local servers that selected processes connect to. */
#pragma once

#include "collectors/collection/analysis.h"

/* It is offered every run. */
extern const struct analysis follow_analysis;
