/* A container's directory under the runtime directory. It holds what the engine binds into the
 * container, and its lock says that the container's supervisor is alive. */
#pragma once

#include "launcher/container/client.h"

enum { STAGE_ID_DIGITS = 16 };

struct stage {
    char name[sizeof("cordon-podman-") + STAGE_ID_DIGITS]; /* the container's too */
    char *path;
    int directory;
    int listener; /* for init */
};

#define STAGE_INIT ((struct stage){.directory = -1, .listener = -1})
#define STAGE_DOOR "door"
/* With the stage's name, the label of its container. */
#define STAGE_LABEL "cordon.sandbox="

/* Also reaps the containers and mounts of this engine's stages whose supervisors were killed. */
int stage_open(struct stage *stage, const struct client *client, struct error *error);
/* Mounts each of spec->mounts where the engine will see it, and has it served. */
int stage_mount(const struct stage *stage, const struct client *client,
                const struct sandbox_spec *spec, const struct sandbox_hooks *hooks,
                struct error *error);
/* Once the container holds the mounts, takes them and the socket off the host. */
int stage_withdraw(struct stage *stage, struct error *error);
/* With `abandon`, leaves the directory for the next launch to reap. Call after a failure too. */
void stage_close(struct stage *stage, bool abandon);

/* Malloc'ed: the host's paths of spec->mounts[index] and of spec->files[index]. */
char *stage_mount_point(const struct stage *stage, size_t index);
char *stage_file(const struct stage *stage, size_t index);
/* What a mount table names as the source of spec->mounts[index]; malloc'ed. */
char *stage_mount_source(const struct stage *stage, size_t index);
