/* Copies an unpacked bundle, less its manifest, into a directory. */
#pragma once

#include "base/error.h"

/* `root` is empty, and no one else's to change meanwhile. */
int restore_bundle(int unpacked, int root, struct error *error);
