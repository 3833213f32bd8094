/* Checks a run's options against each other. */
#pragma once

#include "collectors/options/options.h"

/* `rate_given` tells --rate from the command's default. */
int run_options_check(const struct run_options *options, bool rate_given, struct error *err);
