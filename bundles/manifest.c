#include "bundles/manifest.h"

#include "base/text.h"

#include <ctype.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static const struct {
    const char *list, *detail, *exact_detail;
} keys[] = {
    [MANIFEST_FILE] = {"files", "sha256", "sha256_exact"},
    [MANIFEST_LINK] = {"links", "target", "target_exact"},
    [MANIFEST_SKIPPED] = {"skipped", "reason", "reason_exact"},
};

int manifest_add(struct manifest *manifest, enum manifest_kind kind, const char *path,
                 const char *detail, uint64_t size)
{
    struct manifest_entry entry = {kind, strdup(path), strdup(detail), size};
    if (entry.path && entry.detail && ARRAY_PUSH(&manifest->entries, entry) == 0)
        return 0;
    free(entry.path);
    free(entry.detail);
    return -ENOMEM;
}

void manifest_clear(struct manifest *manifest)
{
    ARRAY_FOR_EACH (entry, &manifest->entries) {
        free(entry->path);
        free(entry->detail);
    }
    free(manifest->entries.items);
    *manifest = (struct manifest){0};
}

static int by_path(const void *a, const void *b)
{
    return strcmp(((const struct manifest_entry *)a)->path,
                  ((const struct manifest_entry *)b)->path);
}

void manifest_sort(struct manifest *manifest)
{
    if (manifest->entries.count > 0)
        qsort(manifest->entries.items, manifest->entries.count, sizeof(struct manifest_entry),
              by_path);
}

json_t *manifest_run_to_json(struct manifest_run run)
{
    return run.known
               ? json_pack("{s:i,s:b}", "exit_code", run.exit_code, "timed_out", run.timed_out)
               : json_null();
}

struct manifest_run manifest_run_from_json(const json_t *json)
{
    return (struct manifest_run){json_is_object(json),
                                 json_is_true(json_object_get(json, "timed_out")),
                                 (int)json_integer_value(json_object_get(json, "exit_code"))};
}

/* `key` is always a string, for any reader; bytes that are not UTF-8 are also given exactly. */
static bool set_text(json_t *object, const char *key, const char *exact_key, const char *text)
{
    return json_object_set_new(object, key, json_lossy_text(text)) == 0 &&
           (text_is_utf8(text, strlen(text)) ||
            json_object_set_new(object, exact_key, json_exact(text)) == 0);
}

static bool print_entry(FILE *out, const struct manifest_entry *entry)
{
    AUTO_JSON json_t *object = json_object();
    return set_text(object, "path", "path_exact", entry->path) &&
           (entry->kind != MANIFEST_FILE ||
            json_object_set_new(object, "size", json_integer((json_int_t)entry->size)) == 0) &&
           set_text(object, keys[entry->kind].detail, keys[entry->kind].exact_detail,
                    entry->detail) &&
           json_dumpf(object, out, 0) == 0;
}

static bool print_manifest(FILE *out, const struct manifest *manifest)
{
    AUTO_JSON json_t *run = manifest_run_to_json(manifest->run);
    fprintf(out, "{\"format\": %d, \"run\": ", MANIFEST_FORMAT);
    bool printed = json_dumpf(run, out, JSON_ENCODE_ANY) == 0;
    for (enum manifest_kind kind = 0; kind < MANIFEST_KIND_COUNT; kind++) {
        fprintf(out, ",\n \"%s\": [", keys[kind].list);
        const char *separator = "\n  ";
        ARRAY_FOR_EACH (entry, &manifest->entries) {
            if (entry->kind != kind)
                continue;
            printed = printed && fputs(separator, out) >= 0 && print_entry(out, entry);
            separator = ",\n  ";
        }
        fputs("]", out);
    }
    return fputs("}\n", out) >= 0 && printed && !ferror(out);
}

char *manifest_format(const struct manifest *manifest, size_t *size)
{
    AUTO_FREE char *text = NULL;
    FILE *out = open_memstream(&text, size);
    if (!out)
        return NULL;
    bool printed = print_manifest(out, manifest);
    return fclose(out) == 0 && printed ? TAKE(text) : NULL;
}

static int get_text(const json_t *object, const char *key, const char *exact_key, char **out)
{
    const json_t *exact = json_object_get(object, exact_key);
    int result = json_exact_value(exact ? exact : json_object_get(object, key), out);
    return result == 0 && !*out ? -EINVAL : result;
}

static bool normalise_sha256(char *text)
{
    for (char *at = text; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return strlen(text) == SHA256_DIGITS && strspn(text, "0123456789abcdef") == SHA256_DIGITS;
}

static int parse_entry(const json_t *object, enum manifest_kind kind, struct manifest *out)
{
    AUTO_FREE char *path = NULL;
    AUTO_FREE char *detail = NULL;
    int result = get_text(object, "path", "path_exact", &path);
    if (result == 0)
        result = get_text(object, keys[kind].detail, keys[kind].exact_detail, &detail);
    if (result < 0 || kind != MANIFEST_FILE)
        return result < 0 ? result : manifest_add(out, kind, path, detail, 0);
    const json_t *size = json_object_get(object, "size");
    if (!json_is_integer(size) || json_integer_value(size) < 0 || !normalise_sha256(detail))
        return -EINVAL;
    return manifest_add(out, kind, path, detail, (uint64_t)json_integer_value(size));
}

#define DAMAGED(error, format, ...)                                                                \
    error_coded(error, -EBADMSG, "damaged", MANIFEST_NAME " is damaged: " format, __VA_ARGS__)

static int parse_list(const json_t *root, enum manifest_kind kind, struct manifest *out,
                      struct error *error)
{
    const json_t *list = json_object_get(root, keys[kind].list);
    if (!json_is_array(list) && (list || kind == MANIFEST_FILE))
        return DAMAGED(error, "it has no list \"%s\"", keys[kind].list);
    for (size_t i = 0; i < json_array_size(list); i++) {
        int result = parse_entry(json_array_get(list, i), kind, out);
        if (result == -ENOMEM)
            return error_no_memory(error);
        if (result < 0)
            return DAMAGED(error, "entry %zu of \"%s\" is malformed", i + 1, keys[kind].list);
    }
    return 0;
}

int manifest_check_size(uint64_t size, struct error *error)
{
    if (size <= MANIFEST_MAX_BYTES)
        return 0;
    return error_refuse(error, "too_large",
                        MANIFEST_NAME " is larger than %s, the most that cordon reads",
                        units_size(MANIFEST_MAX_BYTES).text);
}

int manifest_parse(const char *text, size_t size, struct manifest *out, struct error *error)
{
    size_t mark = strlen(BYTE_ORDER_MARK);
    size_t start = size >= mark && memcmp(text, BYTE_ORDER_MARK, mark) == 0 ? mark : 0;
    json_error_t problem;
    AUTO_JSON json_t *root =
        json_loadb(text + start, size - start, JSON_REJECT_DUPLICATES, &problem);
    if (!root)
        return DAMAGED(error, "it is not JSON in UTF-8 (line %d: %s)", problem.line, problem.text);
    json_int_t format = json_integer_value(json_object_get(root, "format"));
    if (format < 1)
        return DAMAGED(error, "it has no whole number \"%s\"", "format");
    if (format > MANIFEST_FORMAT)
        return error_newer_format(error, MANIFEST_NAME, format, MANIFEST_FORMAT);
    out->run = manifest_run_from_json(json_object_get(root, "run"));
    for (enum manifest_kind kind = 0; kind < MANIFEST_KIND_COUNT; kind++)
        if (parse_list(root, kind, out, error) < 0)
            return error->number;
    manifest_sort(out);
    for (size_t i = 1; i < out->entries.count; i++)
        if (by_path(&out->entries.items[i - 1], &out->entries.items[i]) == 0)
            return DAMAGED(error, "it lists '%.300s' twice", out->entries.items[i].path);
    return 0;
}

static const struct manifest_entry *find(const struct manifest *manifest, const char *path)
{
    if (manifest->entries.count == 0)
        return NULL;
    return bsearch(&(struct manifest_entry){.path = (char *)path}, manifest->entries.items,
                   manifest->entries.count, sizeof(struct manifest_entry), by_path);
}

static bool is_same(const struct manifest_entry *a, const struct manifest_entry *b)
{
    return a->kind == b->kind && a->size == b->size && text_equal(a->detail, b->detail);
}

/* Whether the path, or a directory above it, is the host's own. */
static bool was_kept_from_sandbox(const struct manifest *expected, const char *path)
{
    AUTO_FREE char *above = strdup(path);
    for (char *end = above ? strchr(above, '\0') : NULL; end; end = strrchr(above, '/')) {
        *end = '\0';
        const struct manifest_entry *entry = find(expected, above);
        if (entry && entry->kind == MANIFEST_SKIPPED &&
            text_equal(entry->detail, REASON_KEPT_FROM_SANDBOX))
            return true;
    }
    return false;
}

int manifest_compare(const struct manifest *expected, const struct manifest *found,
                     struct manifest_differences *out)
{
    ARRAY_FOR_EACH (entry, &expected->entries) {
        const struct manifest_entry *seen = find(found, entry->path);
        if (entry->kind != MANIFEST_SKIPPED && !(seen && is_same(entry, seen)) &&
            strings_add(seen ? &out->changed : &out->missing, entry->path) < 0)
            return -ENOMEM;
    }
    ARRAY_FOR_EACH (seen, &found->entries) {
        const struct manifest_entry *entry = find(expected, seen->path);
        bool listed = entry && (entry->kind != MANIFEST_SKIPPED || is_same(entry, seen));
        if (!listed && !was_kept_from_sandbox(expected, seen->path) &&
            strings_add(&out->extra, seen->path) < 0)
            return -ENOMEM;
    }
    return 0;
}

void manifest_differences_clear(struct manifest_differences *differences)
{
    strings_clear(&differences->missing);
    strings_clear(&differences->changed);
    strings_clear(&differences->extra);
}
