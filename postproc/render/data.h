/* Writes values as data formats spell them. Whole numbers are exact at any size. */
#pragma once

#include "postproc/table.h"

void write_unsigned(FILE *out, uint64_t number);

/* For a cell that is neither text nor null. A flag is true or false. */
void write_number(FILE *out, struct cell cell);

/* A JSON string that cannot drive a terminal. A byte that is not UTF-8 becomes the four characters \xNN. */
void write_json_text(FILE *out, const char *text);

void write_json_cell(FILE *out, struct cell cell);
