#include "fs/visit/protocol.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct visit_request request;
    struct path path;
    memcpy(&request, data, size < sizeof(request) ? size : sizeof(request));
    if (visit_request_check(&request, size, &path) < 0)
        return 0;
    REQUIRE(request.operation < VISIT_OPERATION_COUNT);
    REQUIRE((uint64_t)request.slot * VISIT_SLOT_BYTES + request.size <= VISIT_WINDOW_BYTES);
    REQUIRE(strlen(path.text) == path.length && path.text[0] != '/');
    return 0;
}
