/* Random trees are packed, mounted and compared, and make the round trip as state. */
#include "base/cleanup.h"
#include "base/io.h"
#include "tests/bundles/archives.h"

#include <fcntl.h>
#include <string.h>

SUITE(property);

enum { OPERATIONS = 60, LARGEST_FILE = 300000 };

/* Few pieces, so that names collide and share prefixes. */
static const char *random_name(unsigned long long *seed)
{
    const char *const pieces[] = {
        "a", "b",    "A",         ".a", " ",  "-",  "\\",       "c:",
        "é", "\xff", "e\xcc\x81", "表", "\n", "\"", "__MACOSX", format("%0120d", 0)};
    const char *name = pieces[random_below(seed, COUNT_OF(pieces))];
    return random_below(seed, 2)
               ? name
               : format("%s%s", name, pieces[random_below(seed, COUNT_OF(pieces))]);
}

static bool make_file(unsigned long long *seed, const char *path)
{
    static const unsigned sizes[] = {0, 1, 511, 512, 4096, 131071, 131072, 262144, LARGEST_FILE};
    static char bytes[LARGEST_FILE];
    AUTO_CLOSE int fd =
        open(path, O_WRONLY | O_CREAT | O_EXCL, random_below(seed, 3) ? 0644 : 0755);
    size_t size = random_below(seed, 2) ? sizes[random_below(seed, COUNT_OF(sizes))]
                                        : random_below(seed, 2000);
    unsigned alphabet = 1 + random_below(seed, 3) * 127;
    for (size_t i = 0; i < size; i++)
        bytes[i] = (char)random_below(seed, alphabet);
    return fd >= 0 && io_write_all(fd, bytes, size) == 0;
}

/* A name that is taken makes an operation fail, which is as good as any other. */
static void make_tree(unsigned long long seed, const char *root)
{
    const char *directories[OPERATIONS + 1] = {root};
    const char *files[OPERATIONS];
    unsigned directory_count = 1;
    unsigned file_count = 0;
    assert_works(mkdir(root, 0755));
    for (int i = 0; i < OPERATIONS; i++) {
        unsigned parent = random_below(&seed, directory_count);
        const char *path = format("%s/%s", directories[parent], random_name(&seed));
        unsigned choice = random_below(&seed, 8);
        if (choice < 2 && mkdir(path, 0755) == 0)
            directories[directory_count++] = path;
        else if (choice == 2)
            cr_assert(symlink(format("%s%s", parent ? "../" : "", random_name(&seed)), path) == 0 ||
                      errno == EEXIST);
        else if (choice == 3 && file_count > 0)
            cr_assert(link(files[random_below(&seed, file_count)], path) == 0 || errno == EEXIST);
        else if (make_file(&seed, path))
            files[file_count++] = path;
    }
}

Test(property, a_packed_tree_mounts_as_it_was)
{
    static const char *const suffixes[] = {"zip", "tar.zst", "tar.gz", "tar"};
    for (unsigned seed = 0; seed < rounds(8, 400); seed++) {
        const char *archive = format("%u.%s", seed, suffixes[seed % COUNT_OF(suffixes)]);
        make_tree(seed, "t");
        assert_ok(cordon("pack", "t", archive));
        assert_ok(cordon("verify", archive));
        struct result result = inside("modes() { (cd $1; find . -mindepth 1 ! -name '*.json' "
                                      "-printf '%P %y %m\\0' | sort -z | cksum); }\n"
                                      "for copy in /cordon/bundles/b /cordon/state/s; do\n"
                                      "  diff -r --no-dereference -x cordon-manifest.json t $copy\n"
                                      "  [ \"$(modes t)\" = \"$(modes $copy)\" ]\n"
                                      "done",
                                      "--bundle", format("b=%s", archive), "--state",
                                      format("s=%s", archive), "--env", "LC_ALL=C");
        cr_assert_eq(result.status, 0, "seed %u:\n%s%s", seed, result.out, result.err);
        assert_ok(shell(format("cordon verify %1$s; rm -r t %1$s", archive)));
    }
}
