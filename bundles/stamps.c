#include "bundles/stamps.h"

#include "base/atomic_file.h"
#include "base/clock.h"
#include "base/io.h"
#include "base/text.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

enum {
    ZFS_MAGIC = 0x2fc12fc1,
    CLOCK_TICK_MS = 20, /* twice the longest tick of the clock that stamps files */
    /* A stamp's file is named by a hash below this, so a new stamp displaces an old one. */
    STAMP_SLOTS = 4096,
};

static bool keeps_change_times(int fd)
{
    static const unsigned long known[] = {EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC,
                                          F2FS_SUPER_MAGIC, TMPFS_MAGIC,     OVERLAYFS_SUPER_MAGIC,
                                          ZFS_MAGIC};
    struct statfs system;
    if (fstatfs(fd, &system) < 0)
        return false;
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if ((unsigned long)system.f_type == known[i])
            return true;
    return false;
}

int stamp_file(int fd, struct file_stamp *out)
{
    struct stat st;
    if (fstat(fd, &st) < 0)
        return -errno;
    int64_t age = clock_age_ms(st.st_ctim);
    /* Whole seconds are too coarse to wait for. */
    out->conclusive = age >= 0 && (st.st_ctim.tv_nsec != 0 || age > 2000) && keeps_change_times(fd);
    if (out->conclusive && age < CLOCK_TICK_MS)
        clock_sleep_ms((uint64_t)(CLOCK_TICK_MS - age));
    snprintf(out->text, sizeof(out->text), "file %ju %ju %jd %jd.%ld %jd.%ld", (uintmax_t)st.st_dev,
             (uintmax_t)st.st_ino, (intmax_t)st.st_size, (intmax_t)st.st_mtime, st.st_mtim.tv_nsec,
             (intmax_t)st.st_ctime, st.st_ctim.tv_nsec);
    return 0;
}

/* hash_bytes() differs in each process, so this is FNV-1a. */
static struct short_text name_of(const char *stamp)
{
    uint64_t hash = 0xcbf29ce484222325;
    for (; *stamp; stamp++)
        hash = (hash ^ (unsigned char)*stamp) * 0x100000001b3;
    struct short_text name;
    snprintf(name.text, sizeof(name.text), "%" PRIu64, (hash >> 32) % STAMP_SLOTS);
    return name;
}

/* The file holds the SHA-256 and then the stamp, so one that is torn or foreign matches nothing. */
bool stamps_recall(int stamps, const char *stamp, struct sha256 *out)
{
    AUTO_FREE char *text = NULL;
    if (io_read_file(stamps, name_of(stamp).text, SHA256_DIGITS + strlen(stamp), &text, NULL) < 0 ||
        strspn(text, "0123456789abcdef") < SHA256_DIGITS ||
        !text_equal(text + SHA256_DIGITS, stamp))
        return false;
    *(char *)mempcpy(out->hex, text, SHA256_DIGITS) = '\0';
    return true;
}

void stamps_remember(int stamps, const char *stamp, const struct sha256 *content)
{
    CLEANUP(atomic_file_close) struct atomic_file file = ATOMIC_FILE_INIT;
    if (atomic_file_open(&file, stamps, 0600) == 0 &&
        dprintf(file.fd, "%s%s", content->hex, stamp) > 0)
        (void)atomic_file_commit(&file, name_of(stamp).text, false);
}
