#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

__attribute__((format(printf, 5, 0))) static int fill(struct error *error, enum error_kind kind,
                                                      int number, const char *code,
                                                      const char *format, va_list arguments)
{
    /* Through a copy, as an argument may be the old message or code. */
    struct error next = {.kind = kind, .number = number < 0 ? number : -EIO};
    (void)snprintf(next.code, sizeof(next.code), "%s", code);
    (void)vsnprintf(next.message, sizeof(next.message), format, arguments);
    *error = next;
    return error->number;
}

#define FILL(error, kind, number, code, format)                                                    \
    ({                                                                                             \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        int filled = fill(error, kind, number, code, format, arguments);                           \
        va_end(arguments);                                                                         \
        filled;                                                                                    \
    })

static const char *code_of(int number)
{
    return number == -ENOENT ? "not_found" : "failed";
}

static void append(struct error *error, const char *text)
{
    size_t used = strlen(error->message);
    (void)snprintf(error->message + used, sizeof(error->message) - used, ": %s", text);
}

int error_set(struct error *error, int number, const char *format, ...)
{
    return FILL(error, ERROR_FAILED, number, code_of(number), format);
}

int error_system(struct error *error, int number, const char *format, ...)
{
    FILL(error, ERROR_FAILED, number, code_of(number), format);
    append(error, strerror(-error->number));
    return error->number;
}

int error_coded(struct error *error, int number, const char *code, const char *format, ...)
{
    return FILL(error, ERROR_FAILED, number, code, format);
}

int error_usage(struct error *error, const char *format, ...)
{
    return FILL(error, ERROR_USAGE, -EINVAL, "usage", format);
}

int error_refuse(struct error *error, const char *code, const char *format, ...)
{
    return FILL(error, ERROR_REFUSED, -EACCES, code, format);
}

int error_newer_format(struct error *error, const char *what, long long format, int newest)
{
    return error_coded(error, -ENOTSUP, "newer_format",
                       "%s has format %lld, and this cordon reads up to %d; upgrade cordon", what,
                       format, newest);
}

int error_no_memory(struct error *error)
{
    return error_set(error, -ENOMEM, "out of memory");
}

int error_context(struct error *error, const char *format, ...)
{
    struct error cause = *error;
    FILL(error, cause.kind, cause.number, cause.code, format);
    append(error, cause.message);
    return error->number;
}

int error_adopt(struct error *sent, struct error *error)
{
    TERMINATE(sent->code);
    TERMINATE(sent->message);
    error_coded(error, sent->number, sent->code, "%s", sent->message);
    error->kind =
        sent->kind == ERROR_REFUSED || sent->kind == ERROR_USAGE ? sent->kind : ERROR_FAILED;
    return error->number;
}
