/* Where following a symbolic link can lead, judged from its target's text alone. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Whether a relative target climbs only at its start, and at most `depth` times. Links of this form
 * cannot combine into an escape; "d -> ." with "e -> d/.." shows why an inner ".." could. */
bool link_stays_inside(const char *target, size_t depth);
/* Whether an absolute target without ".." is `root`, or lies beneath it. */
bool link_is_beneath(const char *target, const char *root);
