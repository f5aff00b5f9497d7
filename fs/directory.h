/* The store of a host directory. Its freshness is STORE_WATCHED; the caller may change that
 * before serving it. */
#pragma once

#include "fs/store.h"

/* Duplicates `root`, which may be an O_PATH descriptor. */
int directory_store_new(int root, bool read_only, struct store **out);
