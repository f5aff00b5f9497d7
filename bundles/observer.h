/* How long work reports while it runs. */
#pragma once

#include <stdint.h>

struct observer {
    /* In bytes; a total of 0 is unknown. Called often, from one thread. */
    void (*progress)(uint64_t done, uint64_t total);
    void (*left_out)(const char *path, const char *reason);
};
