/* The process that runs a profile's credential_process for a confined helper. */
#pragma once

#include "base/array.h"

#include <sys/types.h>

enum { S3_BROKER_MAX_OUTPUT = 32 * 1024 }; /* session tokens have a few thousand bytes */

int s3_broker_start(const char *command, pid_t *pid, int *socket, struct error *error);
/* Has the command run once, and gives the size of what it printed. */
ssize_t s3_broker_ask(int socket, char output[S3_BROKER_MAX_OUTPUT], struct error *error);
void s3_broker_stop(pid_t pid, int socket);
