/* Splits an ended entry's time into parts that add up. */
#pragma once

#include "collectors/requests/claims.h"
#include "formats/tape/records.h"

/* Fills `time`, and every field from `elapsed_ns` to `queued_ready_ns`. */
void entry_times(const struct entry_event *entry, struct record_entry *record);
