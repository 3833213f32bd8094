/* Finds the package that has a module's symbols. */
#pragma once

#include "postproc/replay/model.h"

/* By this machine's dpkg database; NULL if no package here has a file at that path. The caller frees it. */
char *debug_package_of(const struct module *module);
