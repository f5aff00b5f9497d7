#include "bundles/writer.h"

#include "base/cleanup.h"
#include "base/io.h"
#include "base/text.h"
#include "constraints/path.h"

#include <archive_entry.h>
#include <string.h>

enum { BLOCK_SIZE = 128 * 1024 };

DEFINE_CLEANUP(struct archive_entry *, archive_entry_free)

static la_ssize_t on_write(struct archive *archive, void *context, const void *bytes, size_t size)
{
    (void)archive;
    struct writer *writer = context;
    if (writer->failure == 0)
        writer->failure = io_write_all(writer->fd, bytes, size);
    return writer->failure < 0 ? -1 : (la_ssize_t)size;
}

static int check(const struct writer *writer, bool succeeded, struct error *error)
{
    if (writer->failure < 0)
        return error_system(error, writer->failure, "cannot write the archive");
    if (succeeded)
        return 0;
    const char *cause = archive_error_string(writer->archive);
    return error_set(error, -EIO, "cannot write the archive: %s", cause ? cause : "out of memory");
}

/* GNU tar's format, as it stores names as bytes; libarchive recomposes those that it reads from
 * pax.
 */
static bool choose_format(struct archive *archive, enum pack_format format)
{
    static const int filters[] = {
        [PACK_TAR] = ARCHIVE_FILTER_NONE,        [PACK_TAR_GZIP] = ARCHIVE_FILTER_GZIP,
        [PACK_TAR_ZSTD] = ARCHIVE_FILTER_ZSTD,   [PACK_TAR_XZ] = ARCHIVE_FILTER_XZ,
        [PACK_TAR_BZIP2] = ARCHIVE_FILTER_BZIP2,
    };
    if (format == PACK_ZIP)
        return archive_write_set_format_zip(archive) == ARCHIVE_OK;
    return archive_write_set_format_gnutar(archive) == ARCHIVE_OK &&
           archive_write_add_filter(archive, filters[format]) == ARCHIVE_OK &&
           (format != PACK_TAR_GZIP ||
            archive_write_set_filter_option(archive, "gzip", "timestamp", NULL) == ARCHIVE_OK);
}

int writer_open(struct writer *writer, int fd, enum pack_format format, struct error *error)
{
    *writer = (struct writer){format, fd};
    if (format == PACK_NONE)
        return 0;
    struct archive *archive = writer->archive = archive_write_new();
    writer->bytes_locale = newlocale(LC_ALL_MASK, "C", NULL);
    if (!archive || !writer->bytes_locale)
        return error_no_memory(error);
    return check(writer,
                 choose_format(archive, format) &&
                     archive_write_set_bytes_per_block(archive, BLOCK_SIZE) == ARCHIVE_OK &&
                     archive_write_set_bytes_in_last_block(archive, 1) == ARCHIVE_OK &&
                     archive_write_open(archive, writer, NULL, on_write, NULL) == ARCHIVE_OK,
                 error);
}

/* Whether libarchive would give this text back unchanged, if a zip marked it as UTF-8. */
static bool survives_as_utf8(const char *text)
{
    const char *at = text;
    while (*at > 0 && *at < 0x7f)
        at++;
    if (!*at)
        return true;
    CLEANUP(archive_entry_freep) struct archive_entry *entry = archive_entry_new();
    return entry && text_is_utf8(text, strlen(text)) &&
           archive_entry_update_pathname_utf8(entry, text) &&
           text_equal(archive_entry_pathname(entry), text);
}

/* libarchive marks a zip's name as UTF-8 if the locale is. */
static int write_header(struct writer *writer, struct archive_entry *entry,
                        const struct writer_member *member)
{
    bool as_bytes =
        writer->format == PACK_ZIP &&
        !(survives_as_utf8(member->path) && (!member->target || survives_as_utf8(member->target)));
    locale_t previous = uselocale(as_bytes ? writer->bytes_locale : NULL);
    int status = archive_write_header(writer->archive, entry);
    uselocale(previous);
    return status;
}

/* "./" only where the name would be misread: "c:/x" as a drive, and in a zip "a\b" as a path. */
static char *stored_name(const struct writer *writer, const char *path, const char *ending)
{
    AUTO_FREE char *name = text_format("%s%s", path, ending);
    struct path parsed;
    struct error ignored;
    if (name && (path_parse(name, strlen(name), 0, &parsed, &ignored) < 0 ||
                 (writer->format == PACK_ZIP && strchr(name, '\\') && !strchr(name, '/'))))
        return text_format("./%s", name);
    return TAKE(name);
}

int writer_add(struct writer *writer, const struct writer_member *member, struct error *error)
{
    if (!writer->archive)
        return 0;
    CLEANUP(archive_entry_freep) struct archive_entry *entry = archive_entry_new2(writer->archive);
    AUTO_FREE char *name = stored_name(writer, member->path, S_ISDIR(member->mode) ? "/" : "");
    AUTO_FREE char *original = member->original ? stored_name(writer, member->original, "") : NULL;
    if (!entry || !name || (member->original && !original))
        return error_no_memory(error);
    archive_entry_copy_pathname(entry, name);
    archive_entry_set_mode(entry, member->mode);
    /* The range that both formats hold. */
    time_t time = member->time < 0 ? 0 : member->time > UINT32_MAX ? UINT32_MAX : member->time;
    archive_entry_set_mtime(entry, time, 0);
    archive_entry_set_size(entry, (la_int64_t)member->size);
    if (member->target)
        archive_entry_copy_symlink(entry, member->target);
    if (original)
        archive_entry_copy_hardlink(entry, original);
    return check(writer, write_header(writer, entry, member) == ARCHIVE_OK, error);
}

int writer_write(struct writer *writer, const void *bytes, size_t size, struct error *error)
{
    if (!writer->archive)
        return 0;
    return check(writer, archive_write_data(writer->archive, bytes, size) == (la_ssize_t)size,
                 error);
}

int writer_finish(struct writer *writer, struct error *error)
{
    return check(writer, !writer->archive || archive_write_close(writer->archive) == ARCHIVE_OK,
                 error);
}

void writer_clear(struct writer *writer)
{
    /* Freeing would pad an unfinished member to its size. */
    writer->failure = -ECANCELED;
    archive_write_free(TAKE(writer->archive));
    if (writer->bytes_locale)
        freelocale(TAKE(writer->bytes_locale));
}
