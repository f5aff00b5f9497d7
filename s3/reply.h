/* The values in a server's replies. Each parser gives -EBADMSG for a malformed or NULL text. */
#pragma once

#include "s3/client.h"
#include "s3/xml.h"

/* "2026-01-01T00:00:00.000Z", or with an offset. */
int s3_parse_time(const char *text, time_t *out);
/* Drops the quotes. What is left is not empty, and is safe in a header. */
int s3_parse_etag(const char *text, char out[S3_ETAG_SIZE]);
/* "bytes FIRST-LAST/TOTAL" */
int s3_parse_content_range(const char *text, uint64_t *first, uint64_t *last);
/* A ListObjectsV2 reply, into an empty page. A key that does not start with `prefix` is an error.
 */
int s3_parse_page(const struct s3_xml *root, const char *prefix, struct s3_page *page,
                  struct error *error);
