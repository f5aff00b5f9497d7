#include "s3/settings.h"

#include "base/json.h"
#include "base/text.h"
#include "base/xdg.h"
#include "s3/profile.h"

#include <curl/curl.h>
#include <string.h>
#include <strings.h>

#define LOWER_AND_DIGITS "abcdefghijklmnopqrstuvwxyz0123456789"

enum {
    DEFAULT_ATTEMPTS = 8, /* about ten seconds of pauses */
    DEFAULT_STALL_MS = 30 * 1000,
    MAX_DNS_LABEL = 63,
    ORIGIN_FORMAT = 1,
};

struct sources {
    json_t *origin; /* or NULL */
    const char *profile;
    struct s3_profile_file config, credentials;
};

static void sources_clear(struct sources *sources)
{
    json_decref(sources->origin);
    s3_profile_clear(&sources->config);
    s3_profile_clear(&sources->credentials);
}

#define BAD_SETTING(error, ...) error_coded(error, -EINVAL, "s3_settings", __VA_ARGS__)

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static const char *from_origin(const struct sources *sources, const char *name)
{
    return json_string_value(json_object_get(sources->origin, name));
}

static const char *from_credentials_file(const struct sources *sources, const char *parent,
                                         const char *name)
{
    return s3_profile_find(&sources->credentials,
                           (struct s3_profile_entry){"", sources->profile, parent, name});
}

static const char *from_config_file(const struct sources *sources, const char *parent,
                                    const char *name)
{
    struct s3_profile_entry wanted = {"profile", sources->profile, parent, name};
    const char *value = s3_profile_find(&sources->config, wanted);
    wanted.kind = "";
    if (!value && text_equal(sources->profile, "default"))
        value = s3_profile_find(&sources->config, wanted);
    return value;
}

static const char *from_profile(const struct sources *sources, const char *name)
{
    return from_credentials_file(sources, "", name) ?: from_config_file(sources, "", name);
}

static int load_file(const char *name, const char *usual, struct s3_profile_file *file,
                     struct error *error)
{
    const char *given = variable(name) ?: usual;
    if (!text_starts_with(given, "~/"))
        return s3_profile_load(given, file, error);
    if (!xdg_home())
        return 0;
    AUTO_FREE char *path = text_format("%s%s", xdg_home(), given + 1);
    return path ? s3_profile_load(path, file, error) : error_no_memory(error);
}

static int load_sources(const char *origin, struct sources *sources, struct error *error)
{
    if (origin && *origin) {
        sources->origin = json_loads(origin, 0, NULL);
        if (json_integer_value(json_object_get(sources->origin, "format")) != ORIGIN_FORMAT)
            return error_coded(error, -ENOTSUP, "newer_format",
                               "the stored S3 settings are damaged, or need a newer cordon");
    }
    const char *named = from_origin(sources, "profile")
                            ?: variable("AWS_PROFILE") ?: variable("AWS_DEFAULT_PROFILE");
    sources->profile = named ?: "default";
    if (load_file("AWS_CONFIG_FILE", "~/.aws/config", &sources->config, error) < 0 ||
        load_file("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials", &sources->credentials,
                  error) < 0)
        return error->number;
    if (!text_equal(sources->profile, "default") && !from_profile(sources, ""))
        return BAD_SETTING(error,
                           "there is no AWS profile called %s: it needs [profile %s] in the config "
                           "file, or [%s] in the credentials file",
                           named, named, named);
    return 0;
}

static int copy(const char *text, char **out, struct error *error)
{
    return text && !(*out = strdup(text)) ? error_no_memory(error) : 0;
}

static const char *find_endpoint(const struct sources *sources)
{
    if (sources->origin)
        return from_origin(sources, "endpoint");
    const char *ignore = variable("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS")
                             ?: from_profile(sources, "ignore_configured_endpoint_urls");
    if (ignore && strcasecmp(ignore, "true") == 0)
        return NULL;
    const char *url = variable("AWS_ENDPOINT_URL_S3") ?: variable("AWS_ENDPOINT_URL");
    const char *services = from_profile(sources, "services");
    if (!url && services)
        url = s3_profile_find(&sources->config, (struct s3_profile_entry){"services", services,
                                                                          "s3", "endpoint_url"});
    return url ?: from_profile(sources, "endpoint_url") ?: from_config_file(sources, "s3", "endpoint_url");
}

DEFINE_CLEANUP(CURLU *, curl_url_cleanup)

/* NULL if the URL has no such part. */
static char *url_part(CURLU *url, CURLUPart part)
{
    char *text = NULL;
    (void)curl_url_get(url, part, &text, CURLU_NO_DEFAULT_PORT);
    char *own = text ? strdup(text) : NULL;
    curl_free(text);
    return own;
}

static int set_endpoint(struct s3_settings *settings, const char *text, struct error *error)
{
    if (strpbrk(text, "@?#"))
        return BAD_SETTING(error, "the S3 endpoint's URL cannot hold a user, password or query");
    CLEANUP(curl_url_cleanupp) CURLU *url = curl_url();
    if (url && curl_url_set(url, CURLUPART_URL, text, 0) == CURLUE_OK)
        settings->scheme = url_part(url, CURLUPART_SCHEME);
    if (!settings->scheme ||
        !(text_equal(settings->scheme, "https") || text_equal(settings->scheme, "http")))
        return BAD_SETTING(
            error, "the S3 endpoint \"%s\" is no URL; write it as https://HOST[:PORT]", text);
    AUTO_FREE char *host = url_part(url, CURLUPART_HOST);
    AUTO_FREE char *port = url_part(url, CURLUPART_PORT);
    settings->authority = host ? text_format("%s%s%s", host, port ? ":" : "", port ?: "") : NULL;
    settings->base_path = url_part(url, CURLUPART_PATH);
    if (!settings->authority || !settings->base_path)
        return error_no_memory(error);
    while (text_ends_with(settings->base_path, "/"))
        *strrchr(settings->base_path, '/') = '\0';
    return copy(text, &settings->endpoint, error);
}

bool s3_is_region(const char *text)
{
    size_t length = strspn(text, LOWER_AND_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZ-_");
    return length > 0 && length < S3_REGION_SIZE && !text[length];
}

static int load_server(const struct sources *sources, struct s3_settings *settings,
                       struct error *error)
{
    const char *region = from_origin(sources, "region") ?: variable("AWS_REGION");
    region = region ?: variable("AWS_DEFAULT_REGION") ?: from_profile(sources, "region");
    if (region && !s3_is_region(region))
        return BAD_SETTING(error, "\"%s\" is no region; one looks like eu-west-1", region);
    stpcpy(settings->region, region ?: "us-east-1");
    const char *style = sources->origin ? from_origin(sources, "addressing")
                                        : from_config_file(sources, "s3", "addressing_style");
    if (style && text_equal(style, "auto"))
        style = NULL;
    if (style && !text_equal(style, "path") && !text_equal(style, "virtual"))
        return BAD_SETTING(error, "addressing_style is \"%s\", not path, virtual or auto", style);
    const char *endpoint = find_endpoint(sources);
    int result = endpoint ? set_endpoint(settings, endpoint, error) : 0;
    return result < 0 ? result : copy(style, &settings->addressing, error);
}

static int load_connection(const struct sources *sources, struct s3_settings *settings,
                           struct error *error)
{
    const char *bundle = variable("AWS_CA_BUNDLE");
    if (sources->origin)
        bundle = from_origin(sources, "ca_bundle") ?: bundle;
    bundle = bundle ?: from_profile(sources, "ca_bundle");
    if (bundle && !(settings->ca_bundle = realpath(bundle, NULL)))
        return BAD_SETTING(error, "cannot find the CA bundle %s: %s", bundle, strerror(errno));
    const char *attempts = variable("AWS_MAX_ATTEMPTS") ?: from_profile(sources, "max_attempts");
    if (attempts &&
        (units_parse_count(attempts, &settings->max_attempts) < 0 || !settings->max_attempts))
        return BAD_SETTING(error, "AWS_MAX_ATTEMPTS is \"%s\", not a number above 0", attempts);
    const char *stall = variable("CORDON_S3_TIMEOUT");
    if (stall && (units_parse_duration(stall, &settings->stall_ms) < 0 || !settings->stall_ms ||
                  settings->stall_ms > INT32_MAX))
        return BAD_SETTING(error, "CORDON_S3_TIMEOUT is \"%s\", not a duration such as 30s", stall);
    return 0;
}

typedef const char *file_reader(const struct sources *, const char *parent, const char *name);

static int keys_from_file(const struct sources *sources, file_reader *reader,
                          struct s3_settings *settings, struct error *error)
{
    return s3_credentials_set(&settings->credentials, reader(sources, "", "aws_access_key_id"),
                              reader(sources, "", "aws_secret_access_key"),
                              reader(sources, "", "aws_session_token"), "the AWS profile", error);
}

static int needs_aws_cli(const struct sources *sources, struct error *error)
{
    return error_coded(error, -EACCES, "s3_credentials",
                       "the AWS profile %s uses a role or SSO; use another profile that has "
                       "`credential_process = aws configure export-credentials --profile %s`",
                       sources->profile, sources->profile);
}

/* In the AWS CLI's order. */
static int load_credentials(const struct sources *sources, struct s3_settings *settings,
                            struct error *error)
{
    const char *id = variable("AWS_ACCESS_KEY_ID"), *secret = variable("AWS_SECRET_ACCESS_KEY");
    if ((id || secret) && !from_origin(sources, "profile"))
        return s3_credentials_set(&settings->credentials, id, secret, variable("AWS_SESSION_TOKEN"),
                                  "the environment", error);
    if (copy(sources->profile, &settings->profile, error) < 0)
        return error->number;
    if (from_profile(sources, "role_arn"))
        return needs_aws_cli(sources, error);
    if (from_credentials_file(sources, "", "aws_access_key_id"))
        return keys_from_file(sources, from_credentials_file, settings, error);
    const char *command = from_profile(sources, "credential_process");
    if (command)
        return s3_credentials_from_process(&settings->credentials, command, error);
    if (from_config_file(sources, "", "aws_access_key_id"))
        return keys_from_file(sources, from_config_file, settings, error);
    if (from_profile(sources, "sso_session") || from_profile(sources, "sso_start_url"))
        return needs_aws_cli(sources, error);
    if (from_origin(sources, "profile"))
        return error_coded(error, -EACCES, "s3_credentials",
                           "this began under the AWS profile %s, which has no credentials now; "
                           "give it some",
                           sources->profile);
    return error_coded(error, -EACCES, "s3_credentials",
                       "there are no S3 credentials: set AWS_ACCESS_KEY_ID and "
                       "AWS_SECRET_ACCESS_KEY, or AWS_PROFILE; a public bucket needs "
                       "--s3-anonymous");
}

int s3_settings_load(const char *origin, bool anonymous, struct s3_settings **out,
                     struct error *error)
{
    CLEANUP(sources_clear) struct sources sources = {0};
    CLEANUP(s3_settings_freep) struct s3_settings *settings = malloc(sizeof *settings);
    if (!settings)
        return error_no_memory(error);
    *settings = (struct s3_settings){
        .max_attempts = DEFAULT_ATTEMPTS, .stall_ms = DEFAULT_STALL_MS, .anonymous = anonymous};
    if (load_sources(origin, &sources, error) < 0 || load_server(&sources, settings, error) < 0 ||
        load_connection(&sources, settings, error) < 0 ||
        (!anonymous && load_credentials(&sources, settings, error) < 0))
        return error->number;
    *out = TAKE(settings);
    return 0;
}

void s3_settings_free(struct s3_settings *settings)
{
    s3_credentials_clear(&settings->credentials);
    free(settings->endpoint);
    free(settings->scheme);
    free(settings->authority);
    free(settings->base_path);
    free(settings->addressing);
    free(settings->ca_bundle);
    free(settings->profile);
    free(settings);
}

char *s3_settings_origin(const struct s3_settings *settings, const char *region)
{
    AUTO_JSON json_t *origin =
        json_pack("{s:i, s:s, s:s*, s:s*, s:s*, s:s*}", "format", ORIGIN_FORMAT, "region", region,
                  "endpoint", settings->endpoint, "addressing", settings->addressing, "ca_bundle",
                  settings->ca_bundle, "profile", settings->profile);
    return origin ? json_dumps(origin, JSON_COMPACT) : NULL;
}

/* A dot would not match AWS's wildcard certificate. */
static bool uses_virtual_host(const struct s3_settings *settings, const char *bucket)
{
    if (settings->addressing)
        return text_equal(settings->addressing, "virtual");
    size_t length = strspn(bucket, LOWER_AND_DIGITS "-");
    return !settings->endpoint && !bucket[length] && length <= MAX_DNS_LABEL;
}

int s3_settings_address(const struct s3_settings *settings, const char *bucket, const char *region,
                        struct s3_address *out)
{
    bool in_host = uses_virtual_host(settings, bucket);
    const char *label = in_host ? bucket : "", *dot = in_host ? "." : "";
    out->scheme = settings->scheme ?: "https";
    out->host = settings->endpoint ? text_format("%s%s%s", label, dot, settings->authority)
                                   : text_format("%s%ss3.%s.amazonaws.com%s", label, dot, region,
                                                 text_starts_with(region, "cn-") ? ".cn" : "");
    out->path =
        text_format("%s%s%s", settings->base_path ?: "", in_host ? "" : "/", in_host ? "" : bucket);
    return out->host && out->path ? 0 : -ENOMEM;
}

void s3_address_clear(struct s3_address *address)
{
    free(address->host);
    free(address->path);
}
