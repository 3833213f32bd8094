/* Spells cells for people. */
#pragma once

#include "postproc/table.h"

/* Escaped for a terminal, with "~" before an estimate and "-" for null. The caller frees it. */
char *spell_cell(struct cell cell);

/* A cell of the same type as `like`, which is a quantity, that holds `value`. */
struct cell cell_like(struct cell like, double value);
