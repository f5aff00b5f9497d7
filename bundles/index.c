#include "bundles/index.h"

#include "base/cleanup.h"
#include "base/io.h"
#include "base/text.h"
#include "base/units.h"

#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum { NANOSECONDS_PER_SECOND = 1000000000 };

static bool fits(uint64_t start, uint64_t size, uint64_t end)
{
    return start <= end && size <= end - start;
}

static bool fills_file(const struct bundle_header *header, uint64_t file_size)
{
    uint64_t tables = (uint64_t)header->inode_count * sizeof(struct bundle_inode) +
                      (uint64_t)header->node_count * sizeof(struct bundle_node) +
                      (uint64_t)header->omission_count * sizeof(struct bundle_omission);
    return header->node_count > 0 && header->omission_count <= BUNDLE_MAX_OMISSIONS &&
           header->index_offset % sizeof(uint64_t) == 0 &&
           fits(header->index_offset, tables, file_size) &&
           header->text_size == file_size - header->index_offset - tables;
}

static int damaged(struct error *error)
{
    return error_coded(error, -EBADMSG, "damaged", "the unpacked bundle is damaged");
}

int index_open(int fd, struct bundle_index *out, struct error *error)
{
    struct bundle_header header = {0};
    struct stat st;
    ssize_t got = fstat(fd, &st) < 0 ? -errno : io_pread_full(fd, &header, sizeof(header), 0);
    if (got < 0)
        return error_system(error, (int)got, "cannot read the unpacked bundle");
    if (memcmp(header.magic, BUNDLE_MAGIC, sizeof(header.magic)) != 0)
        return damaged(error);
    if (header.format > BUNDLE_FORMAT)
        return error_coded(error, -ENOTSUP, "newer_format",
                           "the unpacked bundle has format %u, and this cordon reads up to %d; "
                           "upgrade cordon",
                           header.format, BUNDLE_FORMAT);
    if (header.format == 0 || !fills_file(&header, (uint64_t)st.st_size))
        return damaged(error);

    uint64_t slack = header.index_offset % (uint64_t)getpagesize();
    off_t from = (off_t)(header.index_offset - slack);
    size_t size = (size_t)(st.st_size - from);
    char *mapping = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, from);
    if (mapping == MAP_FAILED)
        return error_system(error, -errno, "cannot map the unpacked bundle");
    *out = (struct bundle_index){fd, header, mapping, size, (const void *)(mapping + slack)};
    out->nodes = (const void *)(out->inodes + header.inode_count);
    out->omissions = (const void *)(out->nodes + header.node_count);
    out->text = (const void *)(out->omissions + header.omission_count);
    return 0;
}

void index_close(struct bundle_index *index)
{
    if (index->mapping)
        munmap(TAKE(index->mapping), index->mapping_size);
}

static int copy_text(const struct bundle_index *index, uint64_t offset, char *out, size_t capacity)
{
    if (offset >= index->header.text_size)
        return -EIO;
    uint64_t left = index->header.text_size - offset;
    return memccpy(out, index->text + offset, '\0', left < capacity ? left : capacity) ? 0 : -EIO;
}

static bool is_sound(const struct bundle_header *header, const struct index_entry *entry)
{
    const struct bundle_inode *inode = &entry->inode;
    if (inode->nanoseconds >= NANOSECONDS_PER_SECOND || (inode->mode & ~(S_IFMT | ACCESSPERMS)))
        return false;
    if (S_ISDIR(inode->mode))
        return inode->start > entry->node && fits(inode->start, inode->size, header->node_count);
    if (S_ISLNK(inode->mode) && (inode->size == 0 || inode->size >= PATH_MAX))
        return false;
    return (S_ISREG(inode->mode) || S_ISLNK(inode->mode)) &&
           fits(inode->start, inode->size, header->index_offset);
}

/* As each node names its one parent and comes after it, the nodes that load form a tree. */
static int load(const struct bundle_index *index, uint32_t number, uint32_t parent,
                struct index_entry *out)
{
    struct bundle_node node = index->nodes[number];
    if (node.parent != parent || node.inode >= index->header.inode_count)
        return -EIO;
    out->node = number;
    out->inode_number = node.inode;
    out->inode = index->inodes[node.inode];
    return is_sound(&index->header, out) ? copy_text(index, node.name, out->name, sizeof(out->name))
                                         : -EIO;
}

int index_child(const struct bundle_index *index, const struct index_entry *directory,
                uint64_t position, struct index_entry *out)
{
    int result = load(index, (uint32_t)(directory->inode.start + position), directory->node, out);
    if (result < 0)
        return result;
    const char *name = out->name;
    return !*name || strchr(name, '/') || text_equal(name, ".") || text_equal(name, "..") ? -EIO
                                                                                          : 0;
}

/* Moves *entry from a directory to its child of that name. */
static int descend(const struct bundle_index *index, struct index_entry *entry, const char *name,
                   size_t length)
{
    if (!S_ISDIR(entry->inode.mode))
        return -ENOTDIR;
    for (uint64_t low = 0, high = entry->inode.size; low < high;) {
        uint64_t middle = low + (high - low) / 2;
        struct index_entry child;
        int result = index_child(index, entry, middle, &child);
        if (result < 0)
            return result;
        int order = strncmp(child.name, name, length);
        if (order == 0 && child.name[length] == '\0') {
            *entry = child;
            return 0;
        }
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return -ENOENT;
}

int index_find(const struct bundle_index *index, const struct path *path, struct index_entry *out)
{
    int result = load(index, 0, 0, out);
    if (result == 0 && !S_ISDIR(out->inode.mode))
        return -EIO;
    for (size_t at = 0, length; result == 0 && at < path->length; at += length + 1) {
        length = strcspn(path->text + at, "/");
        result = descend(index, out, path->text + at, length);
    }
    return result;
}

int index_list_omissions(int fd, omission_visitor *visit, void *context, uint64_t *total,
                         struct error *error)
{
    CLEANUP(index_close) struct bundle_index index = {0};
    if (index_open(fd, &index, error) < 0)
        return error->number;
    for (uint32_t i = 0; i < index.header.omission_count; i++) {
        char name[PATH_MAX];
        char reason[NAME_MAX + 1];
        if (copy_text(&index, index.omissions[i].name, name, sizeof(name)) < 0 ||
            copy_text(&index, index.omissions[i].reason, reason, sizeof(reason)) < 0)
            return damaged(error);
        int result = visit(context, name, reason);
        if (result < 0)
            return error_system(error, result, "cannot list what was left out");
    }
    *total = index.header.omitted;
    return 0;
}

int bundle_check_size(struct bundle_size size, struct bundle_size limit, struct error *error)
{
    if (size.bytes > limit.bytes)
        return error_refuse(error, "bundle_too_large",
                            "it holds more than %s; --max-bundle-size raises the limit",
                            units_size(limit.bytes).text);
    if (size.entries > limit.entries)
        return error_refuse(error, "too_many_entries",
                            "it holds more than %" PRIu64
                            " entries; --max-bundle-entries raises the limit",
                            limit.entries);
    return 0;
}
