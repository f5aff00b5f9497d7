/* Lines on stderr that start with "cordon: ". The whole line passes text_escape(), so callers
 * print names as they are. */
#pragma once

#include "base/error.h"

enum log_level { LOG_LEVEL_QUIET, LOG_LEVEL_NORMAL, LOG_LEVEL_VERBOSE };

void log_set_level(enum log_level level);
enum log_level log_get_level(void);

void log_error(const char *format, ...) PRINTF(1);   /* always */
void log_note(const char *format, ...) PRINTF(1);    /* unless -q */
void log_verbose(const char *format, ...) PRINTF(1); /* with -v */
