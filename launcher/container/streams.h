/* A command's standard streams, copied between the host's descriptors and the container's pipes.
 * Each has a thread, as the host's descriptors are shared and must stay blocking. */
#pragma once

#include "base/cleanup.h"
#include "launcher/sandbox.h"

struct streams;

/* In the supervisor. */
int streams_open(const struct sandbox_command *command, struct streams **out);
/* What the command is to get; borrowed. */
void streams_inner_ends(const struct streams *streams, int ends[3]);
void streams_free(struct streams *streams);
DEFINE_CLEANUP(struct streams *, streams_free)

/* The rest is for the attendant. */

/* Closes every descriptor that the copying does not need, but `keep`. */
int streams_adopt(struct streams *streams, int keep);
/* Starts copying, and makes a terminal raw. Signals must be blocked. */
int streams_begin(struct streams *streams);
void streams_resize(const struct streams *streams);
/* Once the command has ended: passes on what its pipes hold, and waits for no more. */
void streams_drain(const struct streams *streams);
/* Polls readable once all output is passed on. */
int streams_drained(const struct streams *streams);
void streams_restore(const struct streams *streams);
