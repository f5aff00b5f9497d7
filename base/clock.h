/* Time. */
#pragma once

#include "base/units.h"

#include <time.h>

/* Monotonic. */
uint64_t clock_ns(void);
uint64_t clock_ms(void);
void clock_sleep_ms(uint64_t milliseconds);
/* By the wall clock; negative for a time that is yet to come. */
int64_t clock_age_ms(struct timespec then);
/* "2026-01-01T00:00:00Z" */
struct short_text clock_utc(time_t when);
