/*
 * Samples by function and by instruction, and waits by call site, each for every action apart. Builds of one program
 * merge by the names of their functions.
 */
#pragma once

#include "postproc/html/sources.h"
#include "postproc/html/stack_sums.h"
#include "postproc/html/tables.h"

/* Adds the tables code.totals, code.functions, code.places and code.waits, and asks `sources` for their lines. */
void code_write(struct stack_sum *const *sums, struct page_tables *tables, struct sources *sources);
