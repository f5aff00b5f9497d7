#include "constraints/path.h"
#include "tests/fuzz/fuzz.h"

#include <stdio.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct path path;
    struct error error;
    if (path_parse((const char *)data, size, size % 2 ? PATH_REFUSE_BACKSLASH : 0, &path, &error))
        return 0;
    REQUIRE(strlen(path.text) == path.length);
    char framed[PATH_MAX + 2];
    snprintf(framed, sizeof framed, "/%s/", path.text);
    REQUIRE(!strstr(framed, "/../") && !strstr(framed, "/./"));
    REQUIRE(path.length == 0 || !strstr(framed, "//"));
    return 0;
}
