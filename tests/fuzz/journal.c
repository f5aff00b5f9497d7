/* A line of an upload journal. What it yields goes into a URL and a header. */
#include "s3/journal.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(s3_record_clear) struct s3_record record = {0};
    if (s3_record_parse((const char *)data, size, &record) < 0)
        return 0;
    REQUIRE(record.key[0] && strlen(record.key) <= S3_MAX_KEY);
    REQUIRE(!record.base || !strpbrk(record.base, "\r\n"));
    return 0;
}
