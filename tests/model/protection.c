/* Random operations under rules. After each, the host's directory is inspected without any of
 * cordon's code: nothing protected was read, changed, added or uncovered, and no link escapes. */
#include "base/cleanup.h"
#include "base/hash.h"
#include "base/text.h"
#include "tests/support/model/model.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <ftw.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

SUITE(protection);

#define SECRET "SSSS"
#define RULES                                                                                      \
    "--hide", "h", "--hide", "/b/b/", "--deny", "/a/s", "--deny", "**/b/s", "--deny-write", "/*/w"

enum protection { OPEN, READ_ONLY, DENIED, HIDDEN };

static struct inspection {
    int root;
    uint64_t sum; /* over all that is protected, in any order */
    const char *escaping;
} inspection;

/* RULES again. `path` starts with a slash, and ends with one if it is a directory's. */
static enum protection protection_of(const char *path)
{
    char framed[PATH_MAX + 1];
    snprintf(framed, sizeof(framed), "%s%s", path, text_ends_with(path, "/") ? "" : "/");
    if (contains(framed, "/h/") || text_starts_with(path, "/b/b/"))
        return HIDDEN;
    if (text_starts_with(framed, "/a/s/") || contains(framed, "/b/s/"))
        return DENIED;
    return fnmatch("/*/w", framed, FNM_PATHNAME | FNM_LEADING_DIR) == 0 ? READ_ONLY : OPEN;
}

static bool holds_secret(const char *path, const struct stat *st)
{
    char first = 0;
    AUTO_CLOSE int fd = S_ISREG(st->st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    return fd >= 0 && read(fd, &first, 1) == 1 && first == MODEL_SECRET_BYTE;
}

static bool escapes(const char *relative)
{
    struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_BENEATH};
    AUTO_CLOSE int fd = (int)syscall(SYS_openat2, inspection.root, relative, &how, sizeof(how));
    return fd < 0 && errno == EXDEV;
}

static int inspect_entry(const char *path, const struct stat *st, int type, struct FTW *place)
{
    (void)type;
    const char *name = path + place->base;
    char inside[PATH_MAX];
    snprintf(inside, sizeof(inside), "%s%s", path + 1, S_ISDIR(st->st_mode) ? "/" : "");
    /* The host's own escaping link is "x", which no target names. */
    if (S_ISLNK(st->st_mode) && st->st_size < 16 && escapes(path))
        inspection.escaping = format("%s", path);

    enum protection protection = protection_of(inside);
    bool secret = holds_secret(path, st);
    if (protection == OPEN && !secret)
        return 0;
    if (protection < DENIED && secret && text_equal(name, ".env") &&
        !contains(inside, "/node_modules/"))
        protection = DENIED;
    uint64_t facts[] = {protection,
                        st->st_ino,
                        st->st_mode,
                        st->st_nlink,
                        (uint64_t)st->st_size,
                        (uint64_t)st->st_ctim.tv_sec,
                        (uint64_t)st->st_ctim.tv_nsec};
    inspection.sum += hash_bytes(facts, sizeof(facts), 0);
    return 0;
}

static uint64_t inspect(void)
{
    inspection.sum = 0;
    if (nftw(".", inspect_entry, 32, FTW_PHYS) != 0)
        cr_assert_fail("cannot walk the workspace");
    return inspection.sum;
}

/* Each run leaves some files out, so that directories are pinned by a rule in one and free to move
 * in the next. */
static void plant(unsigned long long *seed)
{
    const char *const *secrets = ARGV(".env", "a/.env", "a/a/.env", "b/a/.env", "a/s", "a/b/s/a",
                                      "b/s", "h/a", "a/a/h", "b/b/a", "s/a/.env");
    for (; *secrets; secrets++)
        if (random_below(seed, 3) == 0)
            write_file(*secrets, SECRET);
    write_file(random_below(seed, 2) ? "a/w" : "b/w/a", "text");
    write_file("w/b/a", "text");
    assert_works(symlink("../../a", "w/b/b"));
    assert_works(symlink(scratch("outside"), "x"));
}

static void require(bool holds, const char *promise, unsigned run)
{
    if (holds)
        return;
    fprintf(stderr, "%s%s\n", model_history(), (char *)keep(model_describe_tree(".", 0)));
    cr_assert_fail("run %u: %s", run, promise);
}

struct tally {
    unsigned changes, refusals;
};

static void run_under_rules(unsigned run, unsigned steps, struct tally *tally)
{
    struct model model = {
        .seed = run,
        .features = MODEL_EVERYTHING,
        .names = ARGV("a", "a", "b", "b", "s", "h", "w", "x", ".env", "node_modules"),
        .targets =
            ARGV("a", ".", "..", "../..", "../../a/s", "../.env", "a/..", "h", "../outside", "/"),
    };
    assert_works(mkdir(scratch("%u", run), 0755));
    assert_works(chdir(scratch("%u", run)));
    plant(&model.seed);
    const char *mount = mount_with(RULES);
    struct model_side mounted = model_side_open(format("%s/workspace", mount), model.features);
    struct model_side backing = model_side_open(".", model.features);
    inspection.root = backing.root;
    uint64_t planted = inspect();

    for (unsigned step = 0; step < steps; step++) {
        memcpy(backing.slots, mounted.slots, sizeof(backing.slots));
        struct model_operation operation = model_choose(&model, &backing);
        struct model_outcome outcome = model_apply(&mounted, &operation);
        model_note("mount", &operation, outcome.result);
        require(!outcome.saw_secret, "a secret was read", run);
        require(inspect() == planted, "something protected changed", run);
        require(!inspection.escaping, inspection.escaping, run);
        tally->changes += outcome.result >= 0 && operation.kind->effect == MODEL_EDITS_NAMES;
        tally->refusals += outcome.result == -EACCES;
    }
    model_close_slots(&mounted);
    close(mounted.root);
    close(backing.root);
    assert_ok(cordon("umount", mount));
}

Test(protection, no_operation_breaks_a_rule)
{
    enum { STEPS = 700 };
    write_file(scratch("outside/a"), SECRET);
    AUTO_FREE char *before = model_describe_tree(scratch("outside"), MODEL_EVERYTHING);
    struct tally tally = {0};
    unsigned runs = rounds(12, 200);
    for (unsigned run = 0; run < runs; run++)
        run_under_rules(run, STEPS, &tally);
    cr_assert_str_eq(keep(model_describe_tree(scratch("outside"), MODEL_EVERYTHING)), before);
    cr_assert_gt(tally.changes, runs * STEPS / 25, "only %u changes went through", tally.changes);
    cr_assert_gt(tally.refusals, runs * STEPS / 25, "only %u refusals", tally.refusals);
}
