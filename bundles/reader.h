/* One pass over an archive's members, through libarchive. The format is told by content. */
#pragma once

#include "bundles/input.h"
#include "bundles/layout.h"
#include "bundles/observer.h"

#include <archive.h>
#include <archive_entry.h>

struct reader {
    struct input *input;
    struct archive *archive;
    struct bundle_size limit;
    const struct observer *observer; /* may be set once it is open */
    uint64_t members, decoded;       /* so far */
    bool starts_with_zero, has_content;
    bool streams_zip;     /* the zip's central directory is not used */
    struct error failure; /* of the input; its number is 0 if there was none */
};

/* Fills a zeroed reader, which must not move, and is to be closed after a failure too. */
int reader_open(struct reader *reader, int fd, struct bundle_size limit, struct error *error);
void reader_close(struct reader *reader);

/* 1 with the next member; 0 at the end, once the archive has proved whole. */
int reader_next(struct reader *reader, struct archive_entry **entry, struct error *error);
/* The next piece of the member, which may start past a hole; 0 at its end. */
ssize_t reader_data(struct reader *reader, const void **bytes, uint64_t *offset,
                    struct error *error);

/* These hold once there is a member. */
bool reader_is_zip(const struct reader *reader);
/* Whether sizes are known in advance, and passing over a member costs nothing. */
bool reader_can_skip(const struct reader *reader);
