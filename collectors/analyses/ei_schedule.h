/*
 * When EI's timers fire. A timer that keeps one period falls into step with any program that has a related one, and
 * then sees the same few instructions for ever. These schedules cover every phase of every period instead.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Up to this rate, each sample is placed by itself. Above it, that would cost more than the samples do. */
#define WALKING_RATE 50

/*
 * Low rates: time is cut into windows of `window_us`, and each has one sample. Its offset walks by a stride coprime to
 * the window, so that every microsecond of the window is sampled once before any is sampled again.
 */
uint64_t walk_stride_us(uint64_t window_us);
uint64_t walk_offset_us(uint64_t window_us, uint64_t window);

/* High rates: the period of the `turn`-th stretch, 2 to 10% off nominal as `random` says, above and below by turns. */
uint64_t drawn_period_ns(uint64_t nominal_ns, uint64_t turn, uint32_t random);
