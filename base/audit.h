/* The writing end of the audit log: one JSON object a line, appended by any process that holds
 * the descriptor. */
#pragma once

#include "base/units.h"

enum { AUDIT_FORMAT = 1 };

/* A full log ends with one line whose op is "truncated". */
#define AUDIT_MAX_BYTES (4 * MIB)

struct refusal {
    const char *rule;   /* "deny .env", "escaping link" */
    const char *origin; /* "built in", "--deny", "FILE:LINE" */
    const char *allow;  /* the flag that would allow it; NULL if none does */
};

/* Appends {format, time, mount, op, path, rule, origin, allow}. `fd` has O_APPEND; a negative one
 * logs nothing. The strings pass text_escape(). */
void audit_write(int fd, const char *mount, const char *operation, const char *path,
                 const struct refusal *refusal);
