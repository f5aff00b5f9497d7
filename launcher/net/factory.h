/* The socket factory. A socket belongs for life to the network namespace that made it, so the
 * sandbox's init makes blank ones on request, and the relay outside binds or connects them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Inside: answers one request. Call it whenever `sockets` polls readable, starting before the
 * command does, as sandbox_hooks.connect_network waits for answers. Loopback must be up. It needs
 * socket(), recvmsg() and sendmsg() only. After a failure, close `sockets` and carry on. */
int factory_answer(int sockets);

/* Outside: a non-blocking TCP socket of the sandbox's namespace. `family` is AF_INET or AF_INET6.
 */
int factory_socket(int sockets, int family);
