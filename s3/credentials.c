#include "s3/credentials.h"

#include "base/clock.h"
#include "base/json.h"
#include "s3/broker.h"
#include "s3/reply.h"

#include <ctype.h>
#include <string.h>

enum {
    RENEW_EARLY_SECONDS = 5 * 60, /* a request that was signed in time must also arrive in time */
    RENEW_PAUSE_MS = 30 * 1000,   /* a process may hand out its cached keys until they expire */
};

static void keys_clear(struct s3_keys *keys)
{
    free(keys->id);
    free(keys->secret);
    free(keys->token);
    *keys = (struct s3_keys){0};
}

static bool fits_header(const char *text)
{
    while (isgraph((unsigned char)*text))
        text++;
    return !*text;
}

int s3_credentials_set(struct s3_credentials *credentials, const char *id, const char *secret,
                       const char *token, const char *source, struct error *error)
{
    if (token && !*token)
        token = NULL;
    if (!id || !*id || !secret || !*secret)
        return error_coded(error, -EACCES, "s3_credentials", "%s gives no %s", source,
                           id && *id ? "secret access key" : "access key id");
    if (!fits_header(id) || (token && !fits_header(token)) || strpbrk(secret, "\r\n"))
        return error_coded(error, -EACCES, "s3_credentials",
                           "the keys from %s hold a space or a line break; remove it", source);
    struct s3_keys keys = {strdup(id), strdup(secret), token ? strdup(token) : NULL};
    if (!keys.id || !keys.secret || (token && !keys.token)) {
        keys_clear(&keys);
        return error_no_memory(error);
    }
    keys_clear(&credentials->keys);
    credentials->keys = keys;
    return 0;
}

static const char *member(const json_t *object, const char *name)
{
    return json_string_value(json_object_get(object, name));
}

/* Takes what a credential_process printed. */
static int parse_output(struct s3_credentials *credentials, const char *text, size_t size,
                        struct error *error)
{
    /* The parser's own message would quote the secrets. */
    AUTO_JSON json_t *json = json_loadb(text, size, 0, NULL);
    if (json_integer_value(json_object_get(json, "Version")) != 1)
        return error_coded(error, -EACCES, "s3_credentials",
                           "credential_process did not print JSON with \"Version\": 1");
    time_t expires = 0;
    const char *expiration = member(json, "Expiration");
    if (expiration && s3_parse_time(expiration, &expires) < 0)
        return error_coded(error, -EACCES, "s3_credentials",
                           "credential_process printed an Expiration that is no ISO 8601 time");
    int result = s3_credentials_set(credentials, member(json, "AccessKeyId"),
                                    member(json, "SecretAccessKey"), member(json, "SessionToken"),
                                    "credential_process", error);
    if (result == 0)
        credentials->expires = expires;
    return result;
}

static int ask(struct s3_credentials *credentials, struct error *error)
{
    char output[S3_BROKER_MAX_OUTPUT];
    ssize_t size = s3_broker_ask(credentials->broker_socket, output, error);
    credentials->asked_ms = clock_ms();
    return size < 0 ? (int)size : parse_output(credentials, output, (size_t)size, error);
}

int s3_credentials_from_process(struct s3_credentials *credentials, const char *command,
                                struct error *error)
{
    int result = s3_broker_start(command, &credentials->broker, &credentials->broker_socket, error);
    return result < 0 ? result : ask(credentials, error);
}

int s3_credentials_refresh(struct s3_credentials *credentials, struct error *error)
{
    time_t left = credentials->expires - time(NULL);
    if (!credentials->expires || left > RENEW_EARLY_SECONDS)
        return 0;
    uint64_t since_asked = clock_ms() - credentials->asked_ms;
    bool expired_since = left <= 0 && (uint64_t)-left * 1000 <= since_asked;
    if (since_asked < RENEW_PAUSE_MS && !expired_since)
        return 0;
    int result = ask(credentials, error);
    return left > 0 ? 0 : result;
}

void s3_credentials_clear(struct s3_credentials *credentials)
{
    keys_clear(&credentials->keys);
    if (credentials->broker > 0)
        s3_broker_stop(credentials->broker, credentials->broker_socket);
    *credentials = (struct s3_credentials){0};
}
