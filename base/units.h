/* Sizes, durations and counts as users type and read them. Parsers give -EINVAL or -ERANGE. */
#pragma once

#include <stdint.h>

#define KIB (UINT64_C(1) << 10)
#define MIB (UINT64_C(1) << 20)
#define GIB (UINT64_C(1) << 30)

int units_parse_count(const char *text, uint64_t *count);
/* 512M, 2g, 1.5GiB, 10kb: always powers of 1024. */
int units_parse_size(const char *text, uint64_t *bytes);
/* 30, 30s, 500ms, 45m, 4h, 2d. */
int units_parse_duration(const char *text, uint64_t *milliseconds);

struct short_text {
    char text[32];
};

struct short_text units_size(uint64_t bytes);            /* "1.5 GiB" */
struct short_text units_duration(uint64_t milliseconds); /* "45m" */
