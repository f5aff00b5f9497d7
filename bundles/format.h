/* The kinds of archive that cordon writes, told by the destination's name. */
#pragma once

#include "base/error.h"

enum pack_format {
    PACK_NONE, /* no archive: a directory or a prefix */
    PACK_TAR,
    PACK_TAR_GZIP,
    PACK_TAR_ZSTD,
    PACK_TAR_XZ,
    PACK_TAR_BZIP2,
    PACK_ZIP,
};

/* A usage error for the suffix of an archive that cordon cannot write. */
int pack_format_of(const char *name, enum pack_format *out, struct error *error);
/* The same, but PACK_NONE is a usage error too. */
int pack_format_require(const char *name, enum pack_format *out, struct error *error);
/* "" for PACK_NONE. */
const char *pack_format_suffix(enum pack_format format);
