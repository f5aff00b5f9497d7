#include "fs/visit/protocol.h"

int visit_request_check(const struct visit_request *request, size_t size, struct path *path)
{
    if (size < VISIT_REQUEST_HEAD || size > sizeof(*request))
        return -EPROTO;
    if (request->version != VISIT_VERSION)
        return -EPROTONOSUPPORT;
    if (request->operation >= VISIT_OPERATION_COUNT || request->slot >= VISIT_SLOTS ||
        request->size > VISIT_SLOT_BYTES)
        return -EPROTO;
    struct error error;
    return path_parse(request->path, size - VISIT_REQUEST_HEAD, 0, path, &error) < 0 ? -EPROTO : 0;
}
