#include "base/text.h"
#include "tests/constraints/support.h"

#include <sys/stat.h>

SUITE(links);

struct row {
    const char *path, *target;
    bool allowed;
};

static void assert_rows(const struct policy *policy, const struct row *rows, size_t count)
{
    for (const struct row *row = rows; row < rows + count; row++)
        cr_assert_eq(policy_link_allowed(policy, at(row->path), row->target), row->allowed,
                     "%s -> %s", row->path, row->target);
}

Test(links, relative_targets_climb_only_at_the_start)
{
    static const struct row ROWS[] = {
        {"l", "a", true},
        {"l", ".", true},
        {"l", "./a//b/", true},
        {"l", "..a/...", true},
        {"d/l", "..", true},
        {"d/e/l", ".././/../a", true},
        {"l", "..", false},
        {"l", "./../work/a", false},
        {"d/l", "../..", false},
        {"d/l", "a/..", false},
        {"d/e/l", "../a/../b", false},
        {"l", "", false},
        {"", "a", false},
    };
    AUTO_POLICY struct policy *policy = workspace_policy();
    assert_rows(policy, ROWS, COUNT_OF(ROWS));
}

Test(links, absolute_targets_stay_in_the_mount_or_a_link_root)
{
    static const struct row ROWS[] = {
        {"l", "/work", true},         {"l", "//work/./a", true},   {"l", "/usr/bin/python3", true},
        {"l", "/dev/null", true},     {"l", "/", false},           {"l", "/workshop", false},
        {"l", "/work/a/../b", false}, {"l", "/usr/../etc", false}, {"l", "/dev/nullx", false},
        {"l", "/dev", false},         {"l", "/etc/passwd", false}, {"l", "/../work", false},
    };
    AUTO_POLICY struct policy *policy = workspace_policy();
    cr_assert_not(policy_link_allowed(policy, at("l"), "/usr/bin/python3"));
    cr_assert_eq(policy_add_link_root(policy, "/usr"), 0);
    cr_assert_eq(policy_add_link_root(policy, "/dev/null"), 0);
    assert_rows(policy, ROWS, COUNT_OF(ROWS));
}

Test(links, mounts_that_travel_take_relative_links_only)
{
    static const struct row ROWS[] = {{"d/l", "../a", true}, {"l", "/usr/bin", false}};
    AUTO_POLICY struct policy *policy = NULL;
    cr_assert_eq(policy_new(&(struct policy_settings){0}, &policy), 0);
    cr_assert_eq(policy_add_link_root(policy, "/usr"), 0);
    assert_rows(policy, ROWS, COUNT_OF(ROWS));
}

Test(links, no_allow_pattern_lifts_the_constraint)
{
    AUTO_POLICY struct policy *policy = workspace_policy();
    add_rule(policy, VERDICT_ALLOW, "*");
    cr_assert_not(policy_link_allowed(policy, at("l"), "../a"));
}

static const char *random_target(unsigned long long *seed)
{
    static const char *const NAMES[] = {"..", "..", ".", "d", "k", "l"};
    const char *target = NAMES[random_below(seed, COUNT_OF(NAMES))];
    for (unsigned more = random_below(seed, 4); more > 0; more--)
        target = format("%s/%s", target, NAMES[random_below(seed, COUNT_OF(NAMES))]);
    return target;
}

/* The kernel is the judge: wherever a mix of allowed links leads, it is inside. */
Test(links, allowed_links_never_combine_into_an_escape)
{
    static const char *const PLACES[] = {"k", "l", "d/k", "d/l", "d/d/k", "d/d/l"};
    AUTO_POLICY struct policy *policy = workspace_policy();
    write_file("d/d/file", "");
    const char *root = keep(realpath(".", NULL));
    unsigned long long seed = 1;
    unsigned resolved = 0;
    for (unsigned round = rounds(3000, 30000); round > 0; round--) {
        const char *place = PLACES[random_below(&seed, COUNT_OF(PLACES))];
        const char *target = random_target(&seed);
        if (!policy_link_allowed(policy, at(place), target))
            continue;
        (void)unlink(place);
        assert_works(symlink(target, place));
        for (size_t i = 0; i < COUNT_OF(PLACES); i++) {
            char real[PATH_MAX];
            if (!realpath(PLACES[i], real))
                continue;
            resolved++;
            if (!text_beneath(real, root))
                cr_assert_fail("%s leads to %s", PLACES[i], real);
        }
    }
    cr_assert_gt(resolved, 500);
}
