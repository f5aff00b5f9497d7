/* A writable prefix behaves as a plain directory does, and ends up holding the same. */
#include "tests/support/model/model.h"
#include "tests/s3/support.h"

#include <sys/stat.h>

SUITE(model);

Test(model, a_writable_prefix_agrees_with_a_plain_directory)
{
    start_minio();
    struct model_run run = {.model = {5000, MODEL_MMAP | MODEL_NO_REPLACE}, .steps = 500};
    for (unsigned i = 0; i < rounds(4, 60); i++, run.model.seed++) {
        const char *mount = mount_with("--s3-rw", format("m=s3://bucket/%u", i));
        run.mounted = format("%s/s3/m", mount);
        run.plain = scratch("plain.%u", i);
        assert_works(mkdir(run.plain, 0755));
        model_compare(&run);
        assert_ok(cordon("umount", mount));
        assert_ok(rclone("check", "--download", run.plain, format("minio:bucket/%u", i)));
        const char *again = mount_with("--s3", format("m=s3://bucket/%u", i));
        assert_ok(host("diff", "-r", run.plain, format("%s/s3/m", again)));
        assert_ok(cordon("umount", again));
    }
}
