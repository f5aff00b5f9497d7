#include "base/text.h"

#include <errno.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

bool text_equal(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text);
    size_t tail = strlen(suffix);
    return length >= tail && strcmp(text + length - tail, suffix) == 0;
}

char *text_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text;
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return length < 0 ? NULL : text;
}

const char *text_beneath(const char *path, const char *directory)
{
    size_t length = text_equal(directory, "/") ? 0 : strlen(directory);
    if (strncmp(path, directory, length) != 0)
        return NULL;
    if (path[length] == '\0')
        return path + length;
    return path[length] == '/' ? path + length + 1 : NULL;
}

static size_t decode(const char *bytes, size_t size, uint32_t *point)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *in = (const unsigned char *)bytes;
    if (size == 0)
        return 0;
    *point = in[0];
    if (in[0] < 0x80)
        return 1;
    size_t length = (size_t)__builtin_clz(~((uint32_t)in[0] << 24));
    if (length < 2 || length > 4 || length > size)
        return 0;
    *point &= 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((in[i] & 0xc0) != 0x80)
            return 0;
        *point = *point << 6 | (in[i] & 0x3f);
    }
    bool surrogate = *point >= 0xd800 && *point <= 0xdfff;
    return *point < least[length] || *point > 0x10ffff || surrogate ? 0 : length;
}

size_t text_utf8_length(const char *bytes, size_t size)
{
    uint32_t point;
    return decode(bytes, size, &point);
}

bool text_is_utf8(const char *bytes, size_t size)
{
    for (size_t at = 0, length; at < size; at += length) {
        length = text_utf8_length(bytes + at, size - at);
        if (length == 0)
            return false;
    }
    return true;
}

static bool drives_terminal(uint32_t point)
{
    bool control = point < 0x20 || (point >= 0x7f && point <= 0x9f);
    bool reorders = (point >= 0x2028 && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069);
    return control || reorders;
}

char *text_escape(const char *text)
{
    size_t size = strlen(text);
    char *escaped = malloc(4 * size + 1);
    if (!escaped)
        return NULL;
    char *out = escaped;
    for (size_t at = 0; at < size;) {
        uint32_t point;
        size_t length = decode(text + at, size - at, &point);
        if (length > 0 && !drives_terminal(point)) {
            out = mempcpy(out, text + at, length);
            at += length;
        } else {
            text_hex(text + at++, 1, stpcpy(out, "\\x"));
            out += 4;
        }
    }
    *out = '\0';
    return escaped;
}

void text_hex(const void *bytes, size_t size, char *out)
{
    static const char digits[] = "0123456789abcdef";
    const unsigned char *in = bytes;
    for (size_t i = 0; i < size; i++) {
        *out++ = digits[in[i] >> 4];
        *out++ = digits[in[i] & 0xf];
    }
    *out = '\0';
}

int text_random_hex(size_t digits, char *out)
{
    unsigned char bytes[32];
    char hex[2 * sizeof(bytes) + 1];
    if (digits >= sizeof(hex))
        return -EINVAL;
    if (getrandom(bytes, sizeof(bytes), 0) < 0)
        return -errno;
    text_hex(bytes, sizeof(bytes), hex);
    memcpy(out, hex, digits);
    out[digits] = '\0';
    return 0;
}
