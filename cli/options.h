/* What the user asked of a sandbox, from configuration files and flags. Owns its strings. */
#pragma once

#include "base/array.h"
#include "constraints/policy.h"

struct rule_option {
    enum verdict verdict;
    char *pattern, *origin;
};

struct options {
    char *workspace; /* as given; NULL for the default */
    bool scratch;
    struct strings bundles, s3, s3_rw, states; /* each NAME=SOURCE */
    char *outputs;
    bool overwrite;

    bool skip_unsafe;
    char *bundle_charset;
    uint64_t max_bundle_size, max_bundle_entries, bundle_cache_size;
    bool s3_anonymous;

    ARRAY(struct rule_option) rules;
    bool strict_links;
    uint64_t write_limit;

    struct strings env, maps, maps_rw, unmaps;
    char *home;
    bool agent_state, ssh, gpu, display, docker_socket;

    bool network, agent_network;
    struct strings allow_hosts, publish, host_ports;

    uint64_t memory, pids, millicpus, tmp_size, timeout_ms;
    bool memory_given, pids_given;
    char *engine, *image, *pull, *runtime;

    uint64_t max_ttl_ms, max_sandboxes; /* of named sandboxes; 0 is no limit */

    bool dry_run, json;
    struct strings command;
};
