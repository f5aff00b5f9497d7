/* Any archive that unpacks gives a sound index, in which no link leads outside. */
#include "bundles/unpack.h"
#include "base/io.h"
#include "bundles/store.h"
#include "bundles/walk.h"
#include "constraints/link.h"
#include "tests/fuzz/fuzz.h"

#include <locale.h>
#include <sys/mman.h>

static void ignore_progress(uint64_t done, uint64_t total)
{
    (void)done;
    (void)total;
}

static int visit(void *context, const struct path *path, const struct stat *st, struct error *error)
{
    (void)error;
    struct store *store = context;
    char target[PATH_MAX];
    if (S_ISLNK(st->st_mode))
        REQUIRE(store->ops->read_link(store, path, target) == 0 &&
                link_stays_inside(target, path_depth(path) - 1));
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct charset charset;
    struct error error;
    if (!charset.converter)
        REQUIRE(setlocale(LC_CTYPE, "C.UTF-8") && charset_open("", &charset, &error) == 0);
    AUTO_CLOSE int archive = memfd_create("archive", MFD_CLOEXEC);
    AUTO_CLOSE int unpacked = memfd_create("unpacked", MFD_CLOEXEC);
    REQUIRE(archive >= 0 && unpacked >= 0 && io_write_all(archive, data, size) == 0);
    struct unpack_settings settings = {
        {1 << 20, 1000}, true, &charset, &(struct observer){ignore_progress}};
    if (unpack_archive(archive, unpacked, &settings, &error) < 0)
        return 0;
    CLEANUP(store_freep) struct store *store = NULL;
    REQUIRE(bundle_store_new(unpacked, &store, &error) == 0);
    REQUIRE(walk_store(&(struct walker){store, store, visit}, &error) == 0);
    return 0;
}
