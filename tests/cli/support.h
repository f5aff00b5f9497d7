/* What the tests of the command line share. */
#pragma once

#include "tests/support/harness.h"

/* Holds each byte that could break a mount option, a log line, JSON or a terminal. */
#define ODD_NAME "a b,c:d\ne\xff\x1b[2J\\\"'$(x)"
#define ODD_NAME_ESCAPED "a b,c:d\\x0ae\\xff\\x1b[2J\\\"'$(x)"
#define ODD_NAME_LOSSY "a b,c:d\ne\xef\xbf\xbd\x1b[2J\\\"'$(x)"

/* The member at a path such as "rules.0.pattern" of one JSON value: a string as it is, anything
 * else as compact JSON. */
const char *member(const char *json, const char *path);
#define assert_member(json, path, expected)                                                        \
    cr_assert_str_eq(member(json, path), (expected), "%s is not %s in %s", path, expected, json)

/* It failed with this status, and printed nothing but this error as JSON. */
void assert_json_error(struct result result, int status, const char *code);

const char *config_path(void);
#define write_config(text) write_file(config_path(), text)

/* The JSON of cordon run --dry-run. */
#define planned(...) output_of(cordon("run", "--dry-run", "--json", __VA_ARGS__))
/* It succeeded. */
const char *output_of(struct result result);

/* cordon run exits with 125 and one line that holds `cause`, and its command does not start. */
void assert_no_launch_argv(const char *const *cause_then_flags);
#define assert_no_launch(...) assert_no_launch_argv(ARGV(__VA_ARGS__))

const char *repeated(const char *text, size_t times);

/* Runs the script with every capability in new user and mount namespaces, where it can take things
 * away from cordon without touching the machine. */
#define in_namespaces(script)                                                                      \
    host("unshare", "--user", "--mount", "--map-root-user", "sh", "-ec", format("%s", script))
#define WITHOUT_FUSE                                                                               \
    "mkdir ../dev; mount -t tmpfs none ../dev; for n in null zero full random urandom tty; do "    \
    "touch ../dev/$n; mount --bind /dev/$n ../dev/$n; done; mount --rbind ../dev /dev; "
#define WITHOUT_USER_NAMESPACES "echo 0 >/proc/sys/user/max_user_namespaces; "
