/*
 * What the hooks add to a macro. They time their own work; what the kernel spends on reaching them, in every process,
 * is found from the collector's own system calls, before and after they are attached.
 */
#pragma once

#include "collectors/collection/analysis.h"

struct calibration {
	uint64_t bare_ns, reach_ns;
};

/* Before hooks_attach, and after it. */
void calibration_begin(struct calibration *calibration);
void calibration_end(struct calibration *calibration);

/* Writes what the hooks have added between two of their counts. */
void calibration_record(const struct calibration *calibration, struct tape_writer *tape,
			const struct hook_counts *before, const struct hook_counts *counts, uint64_t now);
