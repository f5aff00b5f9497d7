/* The keys that sign requests: fixed ones, or those that a credential_process prints. */
#pragma once

#include "base/error.h"

#include <stdint.h>
#include <sys/types.h>
#include <time.h>

struct s3_keys {
    char *id, *secret; /* NULL if anonymous */
    char *token;       /* or NULL */
};

struct s3_credentials {
    struct s3_keys keys;
    time_t expires; /* 0: never */
    uint64_t asked_ms;
    /* A credential_process needs the user's files, which a confined helper cannot reach. So it is
     * run by a broker, forked beforehand, that can do nothing else. 0 if there is none. */
    pid_t broker;
    int broker_socket;
};

/* Each fills zeroed credentials. `source` says where the keys are from, for messages. */
int s3_credentials_set(struct s3_credentials *credentials, const char *id, const char *secret,
                       const char *token, const char *source, struct error *error);
/* Forks, so call it before starting threads. The command is split into words; no shell sees it. */
int s3_credentials_from_process(struct s3_credentials *credentials, const char *command,
                                struct error *error);

/* Renews keys that are about to expire, which may take as long as the process does. */
int s3_credentials_refresh(struct s3_credentials *credentials, struct error *error);
void s3_credentials_clear(struct s3_credentials *credentials);
