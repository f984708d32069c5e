/* An HTTP listener that other hosts can reach. api/lobby.h guards it. */
#ifndef API_EXPOSED_H
#define API_EXPOSED_H

#include <openssl/types.h>

#include "api/exchange.h"

struct exposed {
	exchange_fn *handle; /* sees every request, whatever its Host */
	size_t body_max;     /* past it, the reply is 413 */
	SSL_CTX *tls;	     /* for new connections; NULL for plain HTTP */
	size_t scale;	     /* for lobby_new; 0 stands for 1 */
	bool unshared; /* no successor has the socket, so it accepts to the end
			*/

	/* Private. */
	struct evhttp *http;
	struct evhttp_bound_socket *bound;
	struct lobby *lobby;
};

/* Takes fd in place of any earlier socket; -1 for none. Connections go on. */
void exposed_listen(struct exposed *, int fd);

#endif
