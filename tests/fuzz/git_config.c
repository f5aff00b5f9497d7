/* Git's configuration and pointer files, and what is made of each setting. */
#include "constraints/git/keys.h"
#include "constraints/git/mentions.h"
#include "constraints/git/pointer.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

static int count_mention(void *context, enum git_mention kind, const char *path)
{
    (void)kind;
    REQUIRE(path[0]);
    ++*(unsigned *)context;
    return 0;
}

/* A harmless setting names nothing to run, but for the hooks that are none. */
static int check_setting(void *context, const struct git_setting *setting)
{
    (void)context;
    unsigned mentions = 0;
    char key[32];
    REQUIRE(strlen(git_setting_key(setting, key, sizeof(key))) < sizeof(key));
    REQUIRE(git_mentions_of(setting, "/home/me", count_mention, &mentions) == 0);
    REQUIRE(git_key_judge(setting) != GIT_KEY_HARMLESS || mentions == 0 ||
            strcmp(setting->value, "/dev/null") == 0);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char target[PATH_MAX];
    unsigned line = 0;
    int result = git_config_parse((const char *)data, size, check_setting, NULL, &line);
    REQUIRE(result == 0 || (result == -EBADMSG && line > 0));
    if (git_pointer_parse_gitfile((const char *)data, size, target))
        REQUIRE(target[0] && !strchr(target, '\n'));
    return 0;
}
