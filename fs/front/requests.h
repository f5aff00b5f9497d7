/* The handlers of FUSE requests. fs/server.c has their table. */
#pragma once

#include "fs/front/front.h"

#include <fuse_lowlevel.h>

/* names.c */
void front_lookup(fuse_req_t request, fuse_ino_t parent, const char *name);
void front_forget(fuse_req_t request, fuse_ino_t node, uint64_t count);
void front_forget_many(fuse_req_t request, size_t count, struct fuse_forget_data *forgets);
void front_mknod(fuse_req_t request, fuse_ino_t parent, const char *name, mode_t mode,
                 dev_t device);
void front_mkdir(fuse_req_t request, fuse_ino_t parent, const char *name, mode_t mode);
void front_create(fuse_req_t request, fuse_ino_t parent, const char *name, mode_t mode,
                  struct fuse_file_info *info);
void front_symlink(fuse_req_t request, const char *target, fuse_ino_t parent, const char *name);
void front_link(fuse_req_t request, fuse_ino_t node, fuse_ino_t parent, const char *name);
void front_unlink(fuse_req_t request, fuse_ino_t parent, const char *name);
void front_rmdir(fuse_req_t request, fuse_ino_t parent, const char *name);
void front_rename(fuse_req_t request, fuse_ino_t parent, const char *name, fuse_ino_t new_parent,
                  const char *new_name, unsigned flags);

/* attributes.c */
void front_getattr(fuse_req_t request, fuse_ino_t node, struct fuse_file_info *info);
void front_setattr(fuse_req_t request, fuse_ino_t node, struct stat *values, int fields,
                   struct fuse_file_info *info);
void front_readlink(fuse_req_t request, fuse_ino_t node);
void front_statfs(fuse_req_t request, fuse_ino_t node);

/* files.c */
void front_open(fuse_req_t request, fuse_ino_t node, struct fuse_file_info *info);
void front_release(fuse_req_t request, fuse_ino_t node, struct fuse_file_info *info);
void front_read(fuse_req_t request, fuse_ino_t node, size_t size, off_t offset,
                struct fuse_file_info *info);
void front_write(fuse_req_t request, fuse_ino_t node, const char *bytes, size_t size, off_t offset,
                 struct fuse_file_info *info);
void front_fallocate(fuse_req_t request, fuse_ino_t node, int mode, off_t offset, off_t size,
                     struct fuse_file_info *info);
void front_fsync(fuse_req_t request, fuse_ino_t node, int data_only, struct fuse_file_info *info);
/* Takes `file` over as the sandbox's open file. */
int front_hand_out(struct front *front, node_id node, struct store_file *file, int access,
                   struct fuse_file_info *info);

/* directories.c */
void front_opendir(fuse_req_t request, fuse_ino_t node, struct fuse_file_info *info);
void front_readdirplus(fuse_req_t request, fuse_ino_t node, size_t size, off_t offset,
                       struct fuse_file_info *info);
void front_fsyncdir(fuse_req_t request, fuse_ino_t node, int data_only,
                    struct fuse_file_info *info);
