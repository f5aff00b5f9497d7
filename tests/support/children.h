#pragma once

/* Unmounts what the test mounted, and kills what it started. */
void children_end(void);
