/*
 * Creates and removes the files of a run's volumes, safely: with the rights of the tape's owner, and in the folder
 * that the path led to at first.
 */
#pragma once

#include "formats/tape/block.h"
#include "formats/tape/writer.h"

struct shelf;

/* Without `force`, fails if later volumes of an earlier run are there. */
int shelf_open(const struct tape_writer_options *options, struct shelf **out, struct error *err);

/* Returns the descriptor of a new, empty file for the volume. A file that it replaces stays until shelf_commit. */
int shelf_create(struct shelf *shelf, unsigned number, struct error *err);

/* Settles the file last created, and removes the volumes that it puts out of date: an earlier run's, and the oldest. */
int shelf_commit(struct shelf *shelf, struct volume_id volume, struct error *err);

/* Removes the file last created, unless it was committed. */
void shelf_abandon(struct shelf *shelf);

void shelf_free(struct shelf *shelf);
