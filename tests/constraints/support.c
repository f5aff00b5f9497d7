#include "tests/constraints/support.h"

#include <string.h>

const struct path *at(const char *text)
{
    struct path *path = keep(malloc(sizeof(*path)));
    struct error error;
    cr_assert_eq(path_parse(text, strlen(text), 0, path, &error), 0, "%s", error.message);
    return path;
}

struct policy *workspace_policy(void)
{
    struct policy_settings settings = {
        .mount_name = "workspace", .inside_path = "/work", .guard_env_files = true};
    struct policy *policy = NULL;
    cr_assert_eq(policy_new(&settings, &policy), 0);
    return policy;
}

void add_rule(struct policy *policy, enum verdict verdict, const char *pattern)
{
    struct error error;
    cr_assert_eq(policy_add_rule(policy, verdict, pattern, "test", &error), 0, "%s", error.message);
}

const char *repeated(const char *text, size_t count)
{
    char *result = keep(calloc(count * strlen(text) + 1, 1));
    for (char *end = result; count > 0; count--)
        end = stpcpy(end, text);
    return result;
}
