#include "bundles/format.h"

#include "base/cleanup.h"

#include <stdbool.h>
#include <string.h>

static const struct {
    const char *suffix;
    enum pack_format format;
} writable[] = {
    {".tar", PACK_TAR},          {".tar.gz", PACK_TAR_GZIP},   {".tgz", PACK_TAR_GZIP},
    {".tar.zst", PACK_TAR_ZSTD}, {".tzst", PACK_TAR_ZSTD},     {".tar.xz", PACK_TAR_XZ},
    {".txz", PACK_TAR_XZ},       {".tar.bz2", PACK_TAR_BZIP2}, {".zip", PACK_ZIP},
};

/* Whoever types one of these does not want a directory of that name. */
static const char *const unwritable[] = {".7z", ".rar", ".cab",  ".iso",  ".cpio",
                                         ".gz", ".bz2", ".xz",   ".zst",  ".zstd",
                                         ".lz", ".lz4", ".lzma", ".tar.Z"};

static bool has_suffix(const char *name, const char *suffix)
{
    size_t length = strlen(name);
    return length >= strlen(suffix) && strcasecmp(name + length - strlen(suffix), suffix) == 0;
}

static int refuse(const char *name, struct error *error)
{
    return error_usage(error,
                       "cannot write an archive named %s; end the name with .tar.zst, .tar.gz, "
                       ".tar or .zip",
                       name);
}

int pack_format_of(const char *name, enum pack_format *out, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(writable); i++)
        if (has_suffix(name, writable[i].suffix)) {
            *out = writable[i].format;
            return 0;
        }
    for (size_t i = 0; i < COUNT_OF(unwritable); i++)
        if (has_suffix(name, unwritable[i]))
            return refuse(name, error);
    *out = PACK_NONE;
    return 0;
}

int pack_format_require(const char *name, enum pack_format *out, struct error *error)
{
    int result = pack_format_of(name, out, error);
    return result == 0 && *out == PACK_NONE ? refuse(name, error) : result;
}

const char *pack_format_suffix(enum pack_format format)
{
    for (size_t i = 0; i < COUNT_OF(writable); i++)
        if (writable[i].format == format)
            return writable[i].suffix;
    return "";
}
