#include "base/log.h"

#include "base/cleanup.h"
#include "base/io.h"
#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static enum log_level current_level = LOG_LEVEL_NORMAL;

void log_set_level(enum log_level level)
{
    current_level = level;
}

enum log_level log_get_level(void)
{
    return current_level;
}

/* One write, so that the lines of several processes do not mix. */
__attribute__((format(printf, 2, 0))) static void emit(enum log_level level, const char *format,
                                                       va_list arguments)
{
    char *formatted;
    if (level > current_level || vasprintf(&formatted, format, arguments) < 0)
        return;
    AUTO_FREE char *raw = formatted;
    AUTO_FREE char *escaped = text_escape(raw);
    AUTO_FREE char *line = escaped ? text_format("cordon: %s\n", escaped) : NULL;
    if (line)
        (void)io_write_all(STDERR_FILENO, line, strlen(line));
}

#define DEFINE_LOGGER(name, level)                                                                 \
    void name(const char *format, ...)                                                             \
    {                                                                                              \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        emit(level, format, arguments);                                                            \
        va_end(arguments);                                                                         \
    }

DEFINE_LOGGER(log_error, LOG_LEVEL_QUIET)
DEFINE_LOGGER(log_note, LOG_LEVEL_NORMAL)
DEFINE_LOGGER(log_verbose, LOG_LEVEL_VERBOSE)
