#include "tests/bundles/archives.h"

#include "base/cleanup.h"
#include "base/io.h"
#include "base/text.h"
#include "base/units.h"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>

static void add(struct archive *archive, const struct member *member)
{
    struct archive_entry *entry = archive_entry_new();
    mode_t mode = member->mode ? member->mode : S_IFREG | 0644;
    size_t size = S_ISREG(mode) && member->content ? strlen(member->content) : 0;
    archive_entry_copy_pathname(entry, member->name);
    archive_entry_set_mode(entry, mode);
    archive_entry_set_mtime(entry, 1700000000, 0);
    archive_entry_set_size(entry, (la_int64_t)size);
    if (S_ISLNK(mode))
        archive_entry_copy_symlink(entry, member->content);
    if (member->original)
        archive_entry_copy_hardlink(entry, member->original);
    cr_assert_eq(archive_write_header(archive, entry), ARCHIVE_OK);
    cr_assert(size == 0 || archive_write_data(archive, member->content, size) == (ssize_t)size);
    archive_entry_free(entry);
}

void write_archive(const char *path, const struct member *members)
{
    struct archive *archive = archive_write_new();
    if (text_ends_with(path, ".zip")) {
        archive_write_set_format_zip(archive);
        archive_write_set_options(archive, "compression=store");
    } else {
        archive_write_set_format_gnutar(archive);
    }
    cr_assert_eq(archive_write_open_filename(archive, path), ARCHIVE_OK);
    for (; members->name; members++)
        add(archive, members);
    cr_assert_eq(archive_write_free(archive), ARCHIVE_OK);
}

void corrupt(const char *path, const char *text)
{
    AUTO_FREE char *bytes = NULL;
    size_t size;
    cr_assert_eq(io_read_file(AT_FDCWD, path, GIB, &bytes, &size), 0);
    char *found = memmem(bytes, size, text, strlen(text));
    cr_assert_not_null(found, "no \"%s\" in %s", text, path);
    *found ^= 1;
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CLOEXEC);
    cr_assert_eq(io_pwrite_all(fd, found, 1, found - bytes), 0);
}

unsigned count_in(const char *directory)
{
    return (unsigned)strtoul(shell(format("ls -A %s | wc -l", directory)).out, NULL, 10);
}

void crash_run(struct child child)
{
    kill(-child.pid, SIGKILL);
    finish(child);
    assert_ok(shell("for d in " DELIVERIES "/*/; do [ ! -d $d ] || flock $d true; done"));
}

struct result with_small_disk(const char *script)
{
    assert_works(mkdir("small", 0755));
    return host("unshare", "-rm", "sh", "-ec",
                format("mount -t tmpfs -o size=1m tmpfs small; %s", script));
}
