/* The reader of git's configuration, against git's own. */
#include "constraints/git/config.h"
#include "tests/support/harness.h"

#include "base/cleanup.h"

#include <stdio.h>
#include <string.h>

SUITE(parser);

static int list_setting(void *context, const struct git_setting *setting)
{
    char key[512];
    cr_assert_geq(fprintf(context, "%s%s%s\n", git_setting_key(setting, key, sizeof(key)),
                          setting->value ? "=" : "", setting->value ? setting->value : ""),
                  0);
    return 0;
}

static const char *random_config(unsigned long long *seed)
{
    static const char *const LINES[] = {"[core]\n", "[A.b]",       "[r \"X y\"]\n", "k = v\n",
                                        "Key\n",    "n=\"a b\"\n", "\tx = "};
    static const char *const PIECES[] = {"[", "]",  "\"", "\\",   "\n",      "\r\n", "\r",
                                         " ", "\t", "#",  ";",    "=",       ".",    "-",
                                         "n", "B",  "1",  "\\\n", "\xc3\xa9"};
    const char *text = random_below(seed, 8) ? "[s]" : "\xef\xbb\xbf[s]";
    for (unsigned count = random_below(seed, 12); count > 0; count--)
        text = format("%s%s", text,
                      random_below(seed, 2) ? LINES[random_below(seed, COUNT_OF(LINES))]
                                            : PIECES[random_below(seed, COUNT_OF(PIECES))]);
    return text;
}

/* Releases of git differ in whether a value keeps these, so no vetted value may hold one. */
static const char *with_plain_blanks(const char *text)
{
    char *copy = keep(strdup(text));
    for (char *at = copy; at && (at = strpbrk(at, "\t\r"));)
        *at = ' ';
    return copy;
}

Test(parser, agrees_with_git)
{
    unsigned long long seed = 1;
    unsigned accepted = 0, total = rounds(400, 10000);
    for (unsigned round = 0; round < total; round++) {
        const char *text = random_config(&seed);
        write_file("config", text);
        struct result git = host("git", "config", "--file", "config", "--list");
        AUTO_FREE char *listed = NULL;
        size_t size = 0;
        FILE *list = open_memstream(&listed, &size);
        cr_assert_not_null(list);
        int result = git_config_parse(text, strlen(text), list_setting, list, NULL);
        cr_assert_eq(fclose(list), 0);
        cr_assert_eq(result, git.status == 0 ? 0 : -EBADMSG, "round %u: %s", round, text);
        if (result == 0)
            cr_assert_str_eq(with_plain_blanks(listed), with_plain_blanks(git.out), "round %u: %s",
                             round, text);
        accepted += result == 0;
    }
    cr_assert(accepted > total / 10 && accepted < total);
}
