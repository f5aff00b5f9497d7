/* What several of this area's suites set up. */
#pragma once

#include "tests/support/harness.h"

/* Makes missing parents. */
void write_program(const char *path, const char *text);
void prepend_path(const char *directory);
/* A listening unix socket, open until the test ends. A leading @ makes the name abstract. */
int listen_at(const char *name);

/* `cordon run FLAGS...` ends with 125, names the cause, and starts no command. */
#define assert_no_launch(cause, ...)                                                               \
    do {                                                                                           \
        struct result refused_ = cordon("run", __VA_ARGS__, "echo", "started");                    \
        assert_fails(refused_, 125, cause);                                                        \
        cr_assert_str_empty(refused_.out);                                                         \
    } while (0)
