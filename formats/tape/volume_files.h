/*
 * Creates and removes the files of a run's volumes, safely: with the rights of the tape's owner, and in the folder
 * that the path led to at first.
 */
#pragma once

#include "formats/tape/block.h"
#include "formats/tape/writer.h"

struct volume_files;

/* Without `force`, fails if later volumes of an earlier run are there. */
int volume_files_open(const struct tape_writer_options *options, struct volume_files **out, struct error *err);

/* The folder's descriptor. The caller must not close it. */
int volume_files_folder(const struct volume_files *volume_files);

/* Returns the descriptor of a new, empty file for the volume. A file that it replaces stays until volume_files_commit.
 */
int volume_files_create(struct volume_files *volume_files, unsigned number, struct error *err);

/* Settles the file last created, and removes the volumes that it puts out of date: an earlier run's, and the oldest. */
int volume_files_commit(struct volume_files *volume_files, struct volume_id volume, struct error *err);

/* Removes the file last created, unless it was committed. */
void volume_files_abandon(struct volume_files *volume_files);

void volume_files_free(struct volume_files *volume_files);
