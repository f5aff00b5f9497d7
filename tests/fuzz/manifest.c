/* A manifest that parses is written so that it parses to the same. */
#include "bundles/manifest.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(manifest_clear) struct manifest first = {0};
    CLEANUP(manifest_clear) struct manifest second = {0};
    struct error error;
    if (manifest_parse((const char *)data, size, &first, &error) < 0)
        return 0;
    size_t length;
    AUTO_FREE char *text = manifest_format(&first, &length);
    REQUIRE(text && manifest_parse(text, length, &second, &error) == 0);
    CLEANUP(manifest_differences_clear) struct manifest_differences found = {0};
    REQUIRE(manifest_compare(&first, &second, &found) == 0);
    REQUIRE(found.missing.count + found.changed.count + found.extra.count == 0);
    return 0;
}
