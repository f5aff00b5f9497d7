#include "s3/profile.h"

#include "base/cleanup.h"
#include "base/io.h"
#include "base/text.h"

#include <fcntl.h>
#include <string.h>
#include <strings.h>

#define BLANKS " \t\r"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct parser {
    struct s3_profile_file *file;
    struct s3_profile_entry place;
    size_t parent_indent;
};

static char *trim(char *text)
{
    text += strspn(text, BLANKS);
    char *end = text + strlen(text);
    while (end > text && strchr(BLANKS, end[-1]))
        *--end = '\0';
    return text;
}

static char *unquote(char *text)
{
    size_t length = strlen(text);
    if (length < 2 || !strchr("\"'", text[0]) || text[length - 1] != text[0])
        return text;
    text[length - 1] = '\0';
    return text + 1;
}

static int parse_section(struct parser *parser, char *line)
{
    char *end = strchr(line, ']');
    if (!end)
        return -EINVAL;
    *end = '\0';
    char *name = trim(line + 1);
    const char *kind = "";
    size_t word = strcspn(name, BLANKS);
    if (name[word] && (text_starts_with(name, "profile") || text_starts_with(name, "services"))) {
        name[word] = '\0';
        kind = name;
        name = unquote(trim(name + word + 1));
    }
    parser->place = (struct s3_profile_entry){kind, name, "", "", ""};
    return ARRAY_PUSH(&parser->file->entries, parser->place);
}

static int parse_key(struct parser *parser, char *line, size_t indent)
{
    char *separator = strpbrk(line, "=:");
    if (!separator || separator == line || !parser->place.section)
        return -EINVAL;
    *separator = '\0';
    if (indent <= parser->parent_indent)
        parser->place.parent = "";
    struct s3_profile_entry entry = parser->place;
    entry.name = trim(line);
    entry.value = trim(separator + 1);
    if (*entry.value)
        return ARRAY_PUSH(&parser->file->entries, entry);
    if (!*entry.parent) {
        parser->place.parent = entry.name;
        parser->parent_indent = indent;
    }
    return 0;
}

/* Parses file->text, which has `size` bytes and then a NUL. */
static int parse_file(struct s3_profile_file *file, size_t size, struct error *error)
{
    if (memchr(file->text, '\0', size))
        return error_coded(error, -EINVAL, "s3_settings", "it is not UTF-8 text; save it as that");
    struct parser parser = {.file = file};
    char *rest = file->text;
    if (text_starts_with(rest, BYTE_ORDER_MARK))
        rest += strlen(BYTE_ORDER_MARK);
    for (size_t number = 1; rest; number++) {
        char *line = strsep(&rest, "\n");
        size_t indent = strspn(line, BLANKS);
        line = trim(line);
        if (!*line || *line == '#' || *line == ';')
            continue;
        int result = *line == '[' ? parse_section(&parser, line) : parse_key(&parser, line, indent);
        if (result == -ENOMEM)
            return error_no_memory(error);
        if (result < 0)
            return error_coded(error, result, "s3_settings",
                               "line %zu is neither a [section] nor a key = value in one", number);
    }
    return 0;
}

int s3_profile_load(const char *path, struct s3_profile_file *file, struct error *error)
{
    size_t size;
    int result = io_read_file(AT_FDCWD, path, S3_MAX_PROFILE_FILE, &file->text, &size);
    if (result == -ENOENT || result == -ENOTDIR)
        return 0;
    if (result == -EFBIG)
        return error_coded(error, result, "s3_settings", "%s is larger than %s", path,
                           units_size(S3_MAX_PROFILE_FILE).text);
    if (result < 0)
        return error_system(error, result, "cannot read %s", path);
    return parse_file(file, size, error) < 0 ? error_context(error, "%s", path) : 0;
}

const char *s3_profile_find(const struct s3_profile_file *file, struct s3_profile_entry wanted)
{
    const char *value = NULL;
    ARRAY_FOR_EACH (entry, &file->entries)
        if (text_equal(entry->kind, wanted.kind) && text_equal(entry->section, wanted.section) &&
            strcasecmp(entry->parent, wanted.parent) == 0 &&
            strcasecmp(entry->name, wanted.name) == 0)
            value = entry->value;
    return value;
}

void s3_profile_clear(struct s3_profile_file *file)
{
    free(file->text);
    free(file->entries.items);
    *file = (struct s3_profile_file){0};
}
