#include "tests/constraints/support.h"

#include <string.h>

SUITE(paths);

static void assert_refused(const char *text, size_t length, unsigned flags, const char *code)
{
    struct path path = {4, "kept"};
    struct error error;
    cr_assert_lt(path_parse(text, length, flags, &path, &error), 0, "accepted %s", text);
    cr_assert_str_eq(error.code, code, "%s: %s", text, error.code);
    cr_assert_eq(error.kind, ERROR_REFUSED);
    cr_assert_str_eq(path.text, "kept");
}

Test(paths, untidy_names_are_normalised)
{
    static const char *const ROWS[][2] = {
        {"", ""},         {".", ""},          {"./a", "a"},       {"a//b", "a/b"},
        {"a/", "a"},      {"a/./b/.", "a/b"}, {"...", "..."},     {"..a/b..", "..a/b.."},
        {"a\\b", "a\\b"}, {"c:", "c:"},       {"./c:/x", "c:/x"}, {"a b,c:\n\xff", "a b,c:\n\xff"},
    };
    for (size_t i = 0; i < COUNT_OF(ROWS); i++) {
        cr_assert_str_eq(at(ROWS[i][0])->text, ROWS[i][1]);
        cr_assert_eq(at(ROWS[i][0])->length, strlen(ROWS[i][1]));
    }
}

Test(paths, escapes_are_refused_by_kind)
{
    static const char *const ROWS[][2] = {
        {"/", "absolute_path"},       {"/etc/passwd", "absolute_path"},
        {"//a", "absolute_path"},     {"C:\\x", "absolute_path"},
        {"c:/x", "absolute_path"},    {"..", "path_traversal"},
        {"../a", "path_traversal"},   {"a/..", "path_traversal"},
        {"a/../a", "path_traversal"}, {".//..//", "path_traversal"},
    };
    for (size_t i = 0; i < COUNT_OF(ROWS); i++)
        assert_refused(ROWS[i][0], strlen(ROWS[i][0]), 0, ROWS[i][1]);
    assert_refused("a\0b", 3, 0, "invalid_path");
}

Test(paths, backslashes_are_refused_on_request)
{
    assert_refused("a\\b", 3, PATH_REFUSE_BACKSLASH, "invalid_path");
    assert_refused("..\\b", 4, PATH_REFUSE_BACKSLASH, "path_traversal");
    assert_refused("\\\\host\\b", 8, PATH_REFUSE_BACKSLASH, "absolute_path");
}

Test(paths, length_limits)
{
    cr_assert_eq(at(repeated("n", NAME_MAX))->length, NAME_MAX);
    assert_refused(repeated("n", NAME_MAX + 1), NAME_MAX + 1, 0, "path_too_long");

    const char *longest = format("%sb", repeated("a/", PATH_MAX / 2 - 1));
    cr_assert_eq(at(longest)->length, PATH_MAX - 1);
    assert_refused(format("%sb", longest), PATH_MAX, 0, "path_too_long");
    cr_assert_str_eq(at(format("%sa", repeated("./", PATH_MAX)))->text, "a");

    struct path path = *at(longest);
    cr_assert_eq(path_push(&path, "c"), -ENAMETOOLONG);
    cr_assert_str_eq(path.text, longest);
}

Test(paths, push_takes_one_name_and_pop_drops_it)
{
    struct path path = *at("a");
    for (const char *const *name = ARGV("", ".", "..", "b/c", "/", "b/"); *name; name++)
        cr_assert_eq(path_push(&path, *name), -EINVAL, "%s", *name);
    cr_assert_eq(path_push(&path, "b"), 0);
    cr_assert_str_eq(path.text, "a/b");
    cr_assert_str_eq(path_name(&path), "b");
    for (size_t depth = 2; depth > 0; depth--, path_pop(&path))
        cr_assert_eq(path_depth(&path), depth);
    path_pop(&path);
    cr_assert_str_eq(path.text, "");
    cr_assert_eq(path_depth(&path), 0);
}

Test(paths, within_goes_by_whole_names)
{
    cr_assert(path_is_within(at("a/b"), at("a")));
    cr_assert(path_is_within(at("a"), at("a")));
    cr_assert(path_is_within(at("a"), at("")));
    cr_assert_not(path_is_within(at("ab"), at("a")));
    cr_assert_not(path_is_within(at("a"), at("a/b")));
}
