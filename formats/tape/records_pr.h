/* PR's records, as part of the list in records.h. Its types are numbered from 32 to 47. */
#pragma once

#define RECORD_TYPES_PR(R)
