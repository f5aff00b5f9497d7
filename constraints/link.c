#include "constraints/link.h"

#include <string.h>

/* Moves *text to its next name other than ".", and returns that name's length: 0 at the end. */
static size_t next_name(const char **text)
{
    for (;; ++*text) {
        *text += strspn(*text, "/");
        size_t length = strcspn(*text, "/");
        if (length != 1 || **text != '.')
            return length;
    }
}

static bool is_climb(const char *name, size_t length)
{
    return length == 2 && name[0] == '.' && name[1] == '.';
}

static bool never_climbs(const char *text)
{
    for (size_t length; (length = next_name(&text)) > 0; text += length)
        if (is_climb(text, length))
            return false;
    return true;
}

bool link_stays_inside(const char *target, size_t depth)
{
    if (target[0] == '\0' || target[0] == '/')
        return false;
    for (; depth > 0; depth--) {
        size_t length = next_name(&target);
        if (!is_climb(target, length))
            break;
        target += length;
    }
    return never_climbs(target);
}

bool link_is_beneath(const char *target, const char *root)
{
    if (target[0] != '/' || root[0] != '/')
        return false;
    for (size_t length; (length = next_name(&root)) > 0; root += length, target += length)
        if (next_name(&target) != length || memcmp(target, root, length) != 0)
            return false;
    return never_climbs(target);
}
