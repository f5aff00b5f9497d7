/* Whatever an unpacked bundle holds, a walk of its store ends, and reads stay within each file. */
#include "base/io.h"
#include "bundles/index.h"
#include "bundles/store.h"
#include "bundles/walk.h"
#include "tests/fuzz/fuzz.h"

#include <fcntl.h>
#include <sys/mman.h>

static int visit(void *context, const struct path *path, const struct stat *st, struct error *error)
{
    (void)error;
    struct store *store = context;
    char bytes[PATH_MAX];
    struct store_file *file;
    REQUIRE(S_ISREG(st->st_mode) || S_ISDIR(st->st_mode) || S_ISLNK(st->st_mode));
    REQUIRE(!(st->st_mode & (S_ISUID | S_ISGID)) && st->st_size >= 0);
    REQUIRE((store->ops->read_link(store, path, bytes) == 0) == S_ISLNK(st->st_mode));
    if (store->ops->open(store, path, O_RDONLY, &file) == 0) {
        ssize_t expected = st->st_size < PATH_MAX ? st->st_size : PATH_MAX;
        REQUIRE(store->ops->read(store, file, bytes, sizeof(bytes), 0) == expected);
        REQUIRE(store->ops->read(store, file, bytes, sizeof(bytes), st->st_size) == 0);
        store->ops->close(store, file);
    }
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_CLOSE int fd = memfd_create("bundle", MFD_CLOEXEC);
    REQUIRE(fd >= 0 && io_write_all(fd, data, size) == 0);
    struct error error;
    CLEANUP(index_close) struct bundle_index index = {0};
    if (index_open(fd, &index, &error) < 0)
        return 0;
    char name[PATH_MAX];
    char reason[NAME_MAX + 1];
    for (uint32_t i = 0; i < index.header.omission_count; i++)
        (void)index_omission(&index, i, name, reason);
    CLEANUP(store_freep) struct store *store = NULL;
    REQUIRE(bundle_store_new(fd, &store, &error) == 0);
    (void)walk_store(&(struct walker){store, store, visit}, &error);
    return 0;
}
