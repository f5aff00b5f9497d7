/* Parts that a build may lack. Their users test them for NULL. */
#pragma once

#pragma weak git_find_outside_directory
#pragma weak git_protect_named_files
#pragma weak git_add_user_settings
