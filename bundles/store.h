/* The read-only store of an unpacked bundle. */
#pragma once

#include "fs/store.h"

/* Borrows `fd`. */
int bundle_store_new(int fd, struct store **out, struct error *error);
