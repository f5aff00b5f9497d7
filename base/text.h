/* Strings, and users' bytes made safe to show. Results are malloc'ed; NULL means no memory. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>

bool text_equal(const char *a, const char *b);
bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
char *text_format(const char *format, ...) PRINTF(1);

/* For absolute, normalised paths: the rest of `path` below `directory` ("" if they are equal),
 * or NULL if it lies elsewhere. Points into `path`. */
const char *text_beneath(const char *path, const char *directory);

/* The length of the valid UTF-8 character at `bytes`, or 0. */
size_t text_utf8_length(const char *bytes, size_t size);
bool text_is_utf8(const char *bytes, size_t size);

/* Control characters, bidirectional overrides and invalid UTF-8 become \xNN, so that a name can
 * neither forge a line nor drive the terminal. */
char *text_escape(const char *text);

/* Writes 2 * size lower-case digits and a NUL. */
void text_hex(const void *bytes, size_t size, char *out);
/* Writes `digits` (at most 64) random hex digits and a NUL. */
int text_random_hex(size_t digits, char *out);
