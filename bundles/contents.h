/* Writes members' bytes into an unpacked bundle. */
#pragma once

#include "bundles/observer.h"
#include "bundles/reader.h"

/* Joins small writes that follow each other. */
struct contents {
    int fd;
    char *buffer;
    uint64_t start; /* of what is buffered */
    size_t used;
};

int contents_write(struct contents *contents, const void *bytes, size_t size, uint64_t offset,
                   struct error *error);
int contents_flush(struct contents *contents, struct error *error);
/* Drops what is buffered. */
void contents_clear(struct contents *contents);

/* Where the bytes of a member go. */
struct extent {
    uint64_t member; /* counted from 1, as reader.members does */
    uint64_t start, size;
};

/* Copies the next piece of the reader's member. Returns where in the member that piece ends, or 0
 * once all is copied. */
int64_t contents_copy_piece(struct contents *contents, struct reader *reader,
                            const struct extent *extent, struct error *error);

/* Copies the members of an archive that reader_can_skip(), on several cores. `extents` are in the
 * archive's order. */
int contents_copy_all(int archive, int fd, const struct extent *extents, size_t count,
                      const struct observer *observer, struct error *error);
