#include "s3/store/store.h"

#include "base/units.h"

const struct s3_store_limits s3_store_default_limits = {
    .fresh_ms = 4000,
    .settle_ms = 200,               /* a temporary file is renamed by then, and never uploaded */
    .directory_entries = 500000,    /* about 100 MiB of nodes */
    .rename_entries = 100000,       /* every other change to a name waits for a rename */
    .cached_nodes = 200000,         /* about 40 MiB */
    .cached_file_bytes = 256 * MIB, /* spares the download before the next change */
};
