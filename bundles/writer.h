/* Writes an archive through libarchive, so that every name reads back byte for byte. Run it in a
 * UTF-8 locale, and for reproducible bytes with the time zone UTC. */
#pragma once

#include "bundles/format.h"

#include <archive.h>
#include <locale.h>
#include <stdbool.h>
#include <sys/stat.h>

struct writer {
    enum pack_format format; /* with PACK_NONE, nothing is written */
    int fd;
    int failure; /* of a write to `fd` */
    struct archive *archive;
    locale_t bytes_locale;
};

struct writer_member {
    const char *path;
    mode_t mode;
    time_t time;
    uint64_t size;        /* of a file, whose bytes follow */
    const char *target;   /* of a symbolic link */
    const char *original; /* of a hard link, which a zip cannot hold */
};

/* Fills a zeroed writer, which must not move, and is to be cleared after a failure too. */
int writer_open(struct writer *writer, int fd, enum pack_format format, struct error *error);
int writer_add(struct writer *writer, const struct writer_member *member, struct error *error);
int writer_write(struct writer *writer, const void *bytes, size_t size, struct error *error);
int writer_finish(struct writer *writer, struct error *error);
void writer_clear(struct writer *writer);
