#include <ctype.h>
#include <fcntl.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>

#include "api/exposed.h"
#include "api/http.h"
#include "api/tls.h"
#include "common/address.h"
#include "common/alloc.h"
#include "common/file.h"
#include "common/listener.h"
#include "common/log.h"
#include "common/loop.h"
#include "common/notify.h"
#include "common/text.h"
#include "relayd/control.h"
#include "relayd/database.h"
#include "relayd/options.h"
#include "relayd/phones.h"
#include "relayd/servers.h"
#include "relayd/service.h"
#include "relayd/tunnels.h"

#define PEM_MAX ((size_t)1024 * 1024)
#define ZONE \
	"^([a-z0-9]([a-z0-9-]*[a-z0-9])?\\.)*[a-z0-9]([a-z0-9-]*[a-z0-9])?$"
#define LOBBY_SCALE 16
#define WATCH_MS 500

static struct timer *watch;

/* The first label of a Host in the zone, unless that is one of the relay's own.
 */
static char *
address_in(const char *host)
{
	char_auto *name = xstrndup(host, strcspn(host, ":"));
	char *dot = strchr(name, '.');

	for (char *c = name; *c != '\0'; c++)
		*c = (char)tolower((unsigned char)*c);
	if (dot == NULL || strcmp(dot + 1, options.zone) != 0)
		return NULL;
	*dot = '\0';
	return address_is_for_servers(name) ? char_steal(&name) : NULL;
}

static void
handle(struct exchange *x)
{
	static const struct route dials[] = {
		{ EVHTTP_REQ_GET, "/gw/*", tunnel_serve_dial,
		    ROUTE_PLAIN_ERRORS },
		{ 0 },
	};
	static const struct route *const tables[] = { dials, NULL };
	char_auto *address = address_in(exchange_header(x, "Host") ?: "");

	if (http_match(x, tables, http_path(x)))
		http_run(x);
	else if (address != NULL)
		phone_serve(x, address);
	else
		control_serve(x);
}

static struct exposed port = {
	.handle = handle, .body_max = HTTP_BODY_MAX, .scale = LOBBY_SCALE
};

static int
check_certificate(X509 *certificate, struct error *err)
{
	char_auto *any = xasprintf("any-address.%s", options.zone);

	if (X509_check_host(certificate, any, 0, 0, NULL) != 1)
		return fail(err, ERR_INVALID,
		    "%s is not a certificate for *.%s", options.certificate,
		    options.zone);
	if (X509_cmp_current_time(X509_get0_notAfter(certificate)) < 0)
		return fail(err, ERR_INVALID,
		    "the certificate in %s has expired; renew it",
		    options.certificate);
	return 0;
}

/* Each connection keeps the context that it began with. */
static int
load_certificate(struct error *err)
{
	char_auto *chain = file_read(
	    AT_FDCWD, options.certificate, PEM_MAX, NULL, err);
	char_auto *key = chain ?
	    file_read(AT_FDCWD, options.key, PEM_MAX, NULL, err) :
	    NULL;

	if (key == NULL)
		return -1;

	SSL_CTX *context = tls_context(chain, key, err);
	explicit_bzero(key, strlen(key));
	if (context == NULL)
		return fail(err, err->code, "%s and %s: %s",
		    options.certificate, options.key, err->msg);
	if (check_certificate(SSL_CTX_get0_certificate(context), err) < 0) {
		SSL_CTX_free(context);
		return -1;
	}
	SSL_CTX_free(port.tls);
	port.tls = context;
	return 0;
}

static void
on_signal(evutil_socket_t number, short what, void *arg)
{
	error_auto err = { 0 };

	if (number != SIGHUP)
		event_base_loopbreak(loop);
	else if (load_certificate(&err) < 0)
		log_info("the old certificate stays: %s", err.msg);
	else
		log_info("certificate reloaded");
}

/* The commands write to the database, and tell nobody. */
static void
watch_database(void *arg)
{
	error_auto ignored = { 0 };
	bool changed = database_has_changed();

	if (sql_collect(&ignored) == 0 && changed)
		tunnels_review(0);
	timer_start(watch, WATCH_MS);
}

static int
listen_on_port(struct error *err)
{
	struct sockaddr_in6 bound = { 0 };
	fd_auto fd = listener_bind(options.address, options.port);

	if (fd < 0 || listen(fd, SOMAXCONN) < 0 ||
	    getsockname(fd, (struct sockaddr *)&bound,
		&(socklen_t){ sizeof(bound) }) < 0)
		return fail(err, ERR_SYSTEM,
		    "cannot listen on %s, port %ld: %m", options.address,
		    options.port);
	options.port = ntohs(bound.sin6_port);
	exposed_listen(&port, fd_steal(&fd));
	return 0;
}

int
service_run(struct error *err)
{
	static const int signals[] = { SIGHUP, SIGINT, SIGTERM };
	struct rlimit files;

	if (!text_matches(options.zone, ZONE))
		return fail(err, ERR_INVALID,
		    "--zone is a domain in lower case, such as example.org, "
		    "without '*.'");
	if (!address_parse(options.address, &(struct in6_addr){ 0 }))
		return fail(err, ERR_INVALID,
		    "--address is an IP address, such as 0.0.0.0 or ::");
	if (getrlimit(RLIMIT_NOFILE, &files) == 0)
		setrlimit(RLIMIT_NOFILE,
		    &(struct rlimit){ files.rlim_max, files.rlim_max });
	loop_init();
	if (load_certificate(err) < 0 || listen_on_port(err) < 0 ||
	    database_open(options.data_dir, true, err) < 0)
		return -1;
	for (size_t i = 0; i < nitems(signals); i++)
		evsignal_add(
		    evsignal_new(loop, signals[i], on_signal, NULL), NULL);
	watch = timer_new(watch_database, NULL);
	watch_database(NULL);
	printf("Relay ready on port %ld\n", options.port);
	fflush(stdout);
	notify_systemd("READY=1");
	loop_run();
	sql_close();
	return 0;
}
