#include "base/audit.h"

#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"

#include <sys/stat.h>

static json_t *escaped(const char *text)
{
    if (!text)
        return json_null();
    AUTO_FREE char *safe = text_escape(text);
    return safe ? json_string(safe) : NULL;
}

static void append(int fd, const char *mount, const char *operation, const char *path,
                   const struct refusal *refusal)
{
    AUTO_JSON json_t *line =
        json_pack("{si ss so ss so so so so}", "format", AUDIT_FORMAT, "time",
                  clock_utc(time(NULL)).text, "mount", escaped(mount), "op", operation, "path",
                  escaped(path), "rule", escaped(refusal->rule), "origin", escaped(refusal->origin),
                  "allow", escaped(refusal->allow));
    /* The operation is refused whether or not that can be recorded. */
    (void)json_write_line(fd, line);
}

static bool is_full(int fd)
{
    struct stat st;
    return fstat(fd, &st) < 0 || (uint64_t)st.st_size >= AUDIT_MAX_BYTES;
}

void audit_write(int fd, const char *mount, const char *operation, const char *path,
                 const struct refusal *refusal)
{
    if (fd < 0 || is_full(fd))
        return;
    append(fd, mount, operation, path, refusal);
    if (is_full(fd))
        append(fd, mount, "truncated", "", &(struct refusal){"the log is full", "built in", NULL});
}
