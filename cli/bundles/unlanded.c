/* For a build without S3. */
#include "base/text.h"
#include "cli/s3/remote.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
#define REFUSE                                                                                     \
    {                                                                                              \
        return error_set(error, -ENOSYS, "this build has no S3");                                  \
    }

bool s3_is_url(const char *text)
{
    return text_starts_with(text, "s3://");
}
size_t remote_count_unfinished(void)
{
    return 0;
}
int remote_recover(size_t *finished, struct error *error)
{
    return 0;
}
void remote_outputs_abandon(struct remote_outputs *outputs)
{
}
int s3_url_parse_prefix(const char *text, struct s3_url *out, struct error *error) REFUSE
    int remote_check_prefix(struct remote *remote, bool writable, bool *occupied,
                            struct error *error) REFUSE
    int remote_check_object(struct remote *remote, bool writable, char etag[REMOTE_ETAG_SIZE],
                            struct error *error) REFUSE
    int remote_fetch(struct remote *remote, const char *name, int fd, char etag[REMOTE_ETAG_SIZE],
                     struct error *error) REFUSE
    int remote_upload(struct remote *remote, int fd, const char *condition,
                      struct error *error) REFUSE
    int remote_delete(struct remote *remote, const char *name, struct error *error) REFUSE
    int remote_hash_prefix(struct remote *remote, remote_visitor *visit, void *context,
                           struct error *error) REFUSE
    int remote_outputs_start(struct remote *remote, int staged, int ledger, bool overwrite,
                             struct remote_outputs **out, struct error *error) REFUSE
    int remote_outputs_finish(struct remote_outputs *outputs, int manifest,
                              struct error *error) REFUSE
