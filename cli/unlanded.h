/* Parts that a build may lack. Their users test them for NULL. */
#pragma once

#pragma weak git_find_outside_directory
#pragma weak git_protect_named_files
#pragma weak git_add_user_settings
#pragma weak net_plan
#pragma weak net_add_environment
#pragma weak net_listen
#pragma weak net_connect
#pragma weak net_published_ports
#pragma weak net_free
#pragma weak net_doctor
#pragma weak agent_api_hosts

void deliveries_mention(void) __attribute__((weak)); // NOLINT(readability-redundant-declaration)
