/* Remembers the SHA-256 of archives, so that a launch need not read one that has not changed. A
 * stamp is text that names one version of one archive. Losing one costs only time. */
#pragma once

#include "bundles/manifest.h"

#define STAMPS_DIRECTORY "bundle-stamps"

struct file_stamp {
    char text[160];
    /* Any later change gives another text. That rests on the change time, which no program can set,
     * so it holds only on file systems that are known to keep one. */
    bool conclusive;
};

/* May wait a few milliseconds, until the clock has moved on from the file's last change. */
int stamp_file(int fd, struct file_stamp *out);

bool stamps_recall(int stamps, const char *stamp, struct sha256 *out);
void stamps_remember(int stamps, const char *stamp, const struct sha256 *content);
