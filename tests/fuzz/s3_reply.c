/* What a server sends: a listing, and the values of headers. */
#include "base/text.h"
#include "s3/reply.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

static void parse_header(const char *text)
{
    char etag[S3_ETAG_SIZE];
    uint64_t first, last;
    time_t time;
    (void)s3_parse_time(text, &time);
    (void)s3_parse_content_range(text, &first, &last);
    if (s3_parse_etag(text, etag) == 0)
        REQUIRE(etag[0] && !strpbrk(etag, "\r\n\""));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = strndup((const char *)data, size);
    CLEANUP(s3_xml_freep) struct s3_xml *root = NULL;
    CLEANUP(s3_page_clear) struct s3_page page = {0};
    struct error error;
    parse_header(text);
    if (s3_xml_parse((const char *)data, size, &root, &error) < 0 ||
        s3_parse_page(root, "p/", &page, &error) < 0)
        return 0;
    ARRAY_FOR_EACH (entry, &page.entries)
        REQUIRE(text_starts_with(entry->key, "p/") && strlen(entry->key) <= S3_MAX_KEY);
    return 0;
}
