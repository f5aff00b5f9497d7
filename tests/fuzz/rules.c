/* Lines that start with 0 to 3 are rules of that verdict; every other line is a path to judge. */
#include "constraints/ruling.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>
#include <sys/stat.h>

static bool always(void *context, const struct path *directory)
{
    (void)context, (void)directory;
    return true;
}

static void judge(struct policy *policy, const char *line)
{
    struct path path;
    struct error error;
    if (path_parse(line, strlen(line), 0, &path, &error) < 0)
        return;
    struct ruling exact = ruling_on(policy, &path, false, NULL);
    struct ruling folded = ruling_on(policy, &path, false, &(struct case_oracle){always});
    REQUIRE(folded.verdict >= exact.verdict && (folded.env || !exact.env));
    REQUIRE((exact.verdict == VERDICT_ALLOW) == !exact.why);

    /* The copy has no memo of earlier paths, so this checks the memo too. */
    AUTO_JSON json_t *json = policy_to_json(policy);
    CLEANUP(policy_freep) struct policy *copy = NULL;
    REQUIRE(policy_from_json(json, &copy, &error) == 0);
    REQUIRE(policy_judge(copy, &path, S_IFREG, NULL) == policy_judge(policy, &path, S_IFREG, NULL));

    (void)policy_link_allowed(policy, &path, line);
    path_pop(&path);
    REQUIRE(exact.lifted || ruling_on(policy, &path, true, NULL).verdict <= exact.verdict);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct policy_settings settings = {.inside_path = "/w", .guard_env_files = true};
    CLEANUP(policy_freep) struct policy *policy = NULL;
    AUTO_FREE char *text = strndup((const char *)data, size);
    REQUIRE(text && policy_new(&settings, &policy) == 0);
    struct error error;
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        if (line[0] < '0' || line[0] > '3')
            judge(policy, line);
        else if (policy_add_rule(policy, line[0] - '0', line + 1, "fuzz", &error) < 0)
            break; /* as a launch does */
    }
    return 0;
}
