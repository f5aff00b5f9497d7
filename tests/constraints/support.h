/* Paths and policies from plain strings. They last until the test ends. */
#pragma once

#include "constraints/policy.h"
#include "tests/support/harness.h"

#define AUTO_POLICY CLEANUP(policy_freep)

const struct path *at(const char *text);
/* A workspace's policy, seen at /work, with the built-in rules alone. */
struct policy *workspace_policy(void);
void add_rule(struct policy *policy, enum verdict verdict, const char *pattern);
/* `count` copies of `text`. */
const char *repeated(const char *text, size_t count);
