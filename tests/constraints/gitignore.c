/* The matcher against git itself, on seeded random patterns. */
#include "base/io.h"
#include "tests/constraints/support.h"

#include <string.h>
#include <sys/stat.h>

SUITE(gitignore);

/* One run of git judges this many patterns, each in a directory with a copy of the tree. */
enum { BATCH = 30 };

static const char *const DIRECTORIES[] = {"a", "b", "ab", "a/a", "a/b", "b/a", "a/b/a", "a/b/B"};
static const char *const FILES[] = {
    "A",    "ba",    "a.b",   ".a",       "a b",   "b ",    "*",       "[a]",     "-",
    "]",    "1",     "a\\b",  "\xc3\xa9", "!a",    "a/ab",  "a/.a",    "b/b",     "ab/a",
    "ab/b", "a/a/a", "a/a/b", "a/b/b",    "b/a/b", "b/a/1", "a/b/a/b", "a/b/a/a", "a/b/B/a.b",
};
static const char *const PIECES[] = {
    "a",
    "a",
    "a",
    "b",
    "b",
    "b",
    "*",
    "*",
    "?",
    ".",
    "B",
    "[ab]",
    "[!a]",
    "[^b]",
    "[a-b]",
    "[]a]",
    "[a-]",
    "[b-a]",
    "\\*",
    "\\a",
    "\\[a]",
    "\\ ",
    " ",
    "\\\\",
    "[[:alpha:]]",
    "[[:digit:]a]",
    "[![:lower:]]",
    "\\!",
    "[\\]]",
    "[--1]",
    "??",
    "[[:a]",
};

#define PICK(seed, array) (array)[random_below(seed, COUNT_OF(array))]

/* Never "." or "..", which git matches to nothing, nor stars in a row inside a name, which its
 * versions read differently. */
static const char *random_name(unsigned long long *seed)
{
    if (random_below(seed, 6) == 0)
        return "**";
    for (;;) {
        const char *name = PICK(seed, PIECES);
        for (unsigned more = 0; more < 3 && random_below(seed, 3) == 0; more++)
            name = format("%s%s", name, PICK(seed, PIECES));
        if (name[strspn(name, ". ")] && !contains(name, "**"))
            return name;
    }
}

static const char *random_pattern(unsigned long long *seed)
{
    const char *pattern = random_below(seed, 4) ? "" : "/";
    pattern = format("%s%s", pattern, random_name(seed));
    for (unsigned more = 0; more < 3 && random_below(seed, 5) < 2; more++)
        pattern = format("%s/%s", pattern, random_name(seed));
    return format("%s%s", pattern, random_below(seed, 5) ? "" : "/");
}

static const char *name_of(size_t index)
{
    return index < COUNT_OF(FILES) ? FILES[index] : DIRECTORIES[index - COUNT_OF(FILES)];
}

enum { NAME_COUNT = COUNT_OF(FILES) + COUNT_OF(DIRECTORIES) };

static void plant_trees(void)
{
    FILE *list = fopen(scratch("paths"), "we");
    cr_assert_not_null(list);
    assert_ok(host("git", "init", "-q"));
    for (unsigned tree = 0; tree < BATCH; tree++) {
        for (size_t i = 0; i < COUNT_OF(FILES); i++)
            write_file(format("%u/%s", tree, FILES[i]), "");
        for (size_t i = 0; i < NAME_COUNT; i++)
            fprintf(list, "%u/%s%c", tree, name_of(i), '\0');
    }
    assert_works(fclose(list));
}

/* Git prints the source, line, pattern and path; the source is empty if nothing matched. */
static bool next_is_ignored(const char **record)
{
    bool ignored = **record;
    for (int field = 0; field < 4; field++)
        *record += strlen(*record) + 1;
    return ignored;
}

static unsigned compare_tree(const char *patterns, const char **record)
{
    AUTO_POLICY struct policy *policy = NULL;
    cr_assert_eq(policy_new(&(struct policy_settings){0}, &policy), 0);
    char *rest = keep(strdup(patterns));
    for (const char *line; (line = strsep(&rest, "\n"));)
        add_rule(policy, VERDICT_DENY, line);

    unsigned matches = 0;
    for (size_t i = 0; i < NAME_COUNT; i++) {
        struct path path;
        struct error error;
        bool ignored = next_is_ignored(record);
        mode_t type = i < COUNT_OF(FILES) ? S_IFREG : S_IFDIR;
        if (path_parse(name_of(i), strlen(name_of(i)), 0, &path, &error) < 0 ||
            (policy_judge(policy, &path, type, NULL) == VERDICT_DENY) != ignored)
            cr_assert_fail("git says %d of '%s' under '%s'", ignored, name_of(i), patterns);
        matches += ignored;
    }
    return matches;
}

Test(gitignore, the_matcher_agrees_with_check_ignore)
{
    plant_trees();
    unsigned long long seed = 1;
    unsigned matches = 0, batches = rounds(60, 3000);
    for (unsigned batch = 0; batch < batches; batch++) {
        const char *patterns[BATCH];
        for (unsigned tree = 0; tree < BATCH; tree++) {
            patterns[tree] = random_pattern(&seed);
            if (tree % 3 == 0)
                patterns[tree] = format("%s\n%s", patterns[tree], random_pattern(&seed));
            write_file(format("%u/.gitignore", tree), format("%s\n", patterns[tree]));
        }
        struct result git = shell("git check-ignore --no-index --stdin -zvn <../paths");
        assert_ok(git);
        const char *record = git.out;
        for (unsigned tree = 0; tree < BATCH; tree++)
            matches += compare_tree(patterns[tree], &record);
        cr_assert_eq(record, git.out + git.out_size);
    }
    cr_assert_gt(matches, batches * BATCH, "too few matches to prove anything");
}
