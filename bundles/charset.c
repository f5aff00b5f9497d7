#include "bundles/charset.h"

#include "base/cleanup.h"

#include <stdint.h>
#include <string.h>

enum { UTF8_MAX_BYTES = 4 };

/* Strict Shift-JIS turns the backslash into a yen sign. Archives hold Windows's form of it. */
static const char *iconv_name(const char *name)
{
    static const char *const shift_jis[] = {"shift-jis", "shift_jis", "shiftjis", "sjis"};
    for (size_t i = 0; i < COUNT_OF(shift_jis); i++)
        if (strcasecmp(name, shift_jis[i]) == 0)
            return "CP932";
    return *name ? name : "CP437";
}

int charset_open(const char *name, struct charset *out, struct error *error)
{
    iconv_t converter = iconv_open("UTF-8", iconv_name(name));
    bool known = (intptr_t)converter != -1;
    if (!known && *name)
        return error_usage(error, "--bundle-charset: unknown charset '%s'; 'iconv -l' lists them",
                           name);
    /* A minimal system may lack CP437, which only a zip with such a name then misses. */
    *out = (struct charset){known ? converter : NULL, *name != '\0'};
    return 0;
}

void charset_close(struct charset *charset)
{
    if (charset->converter)
        iconv_close(TAKE(charset->converter));
}

int charset_decode(const struct charset *charset, const char *text, char **out)
{
    size_t left = strlen(text);
    size_t room = left * UTF8_MAX_BYTES;
    AUTO_FREE char *decoded = calloc(room + 1, 1);
    if (!decoded)
        return -ENOMEM;
    char *from = (char *)text;
    char *to = decoded;
    if (!charset->converter || iconv(charset->converter, &from, &left, &to, &room) == (size_t)-1 ||
        iconv(charset->converter, NULL, NULL, &to, &room) == (size_t)-1)
        return -EILSEQ;
    *out = TAKE(decoded);
    return 0;
}
