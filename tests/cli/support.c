#include "tests/cli/support.h"

#include "base/array.h"
#include "base/io.h"
#include "base/json.h"

#include <fcntl.h>
#include <string.h>

const char *member(const char *json, const char *path)
{
    json_error_t problem;
    AUTO_JSON json_t *root = json_loads(json, 0, &problem);
    cr_assert_not_null(root, "%s in: %s", problem.text, json);
    const json_t *value = root;
    for (char *rest = keep(strdup(path)), *name; value && (name = strsep(&rest, "."));)
        value = json_is_array(value) ? json_array_get(value, strtoul(name, NULL, 10))
                                     : json_object_get(value, name);
    cr_assert_not_null(value, "no %s in: %s", path, json);
    return keep(json_is_string(value) ? strdup(json_string_value(value))
                                      : json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY));
}

void assert_json_error(struct result result, int status, const char *code)
{
    assert_status(result, status);
    assert_member(result.out, "error.code", code);
    cr_assert_str_not_empty(member(result.out, "error.message"));
    cr_assert_str_empty(result.err, "%s", result.err);
}

const char *config_path(void)
{
    return scratch("home/.config/cordon/config");
}

const char *output_of(struct result result)
{
    assert_ok(result);
    return result.out;
}

void assert_no_launch_argv(const char *const *cause_then_flags)
{
    AUTO_STRINGS struct strings argv = {0};
    cr_assert(strings_add_all(&argv, ARGV("cordon", "run")) == 0 &&
              strings_add_all(&argv, cause_then_flags + 1) == 0 &&
              strings_add_all(&argv, ARGV("echo", "started")) == 0);
    struct result result = finish(start_argv((const char *const *)argv.items));
    assert_fails(result, 125, cause_then_flags[0]);
    cr_assert_str_empty(result.out);
    cr_assert(strncmp(result.err, "cordon: ", 8) == 0 && count_of(result.err, "\n") == 1, "%s",
              result.err);
}

const char *repeated(const char *text, size_t times)
{
    char *all = keep(calloc(strlen(text) * times + 1, 1));
    for (char *end = all; times > 0; times--)
        end = stpcpy(end, text);
    return all;
}

/* The first child that leads a session, and is in no new pid namespace. */