#include <stddef.h>

#include "supervisor/profile.h"

#define LIBRARIES "/usr/lib{,64}", "/lib{,64}", "/etc/ld.so.cache"
#define CERTIFICATES \
	"/etc/ssl/{certs,cert.pem,openssl.cnf}", "/etc/pki/{tls/certs,ca-trust}"

static const char *const daemon_files[] = { LIBRARIES, NULL };

static const char *const journal_files[] = { LIBRARIES, "/usr/share/zoneinfo",
	NULL };

static const char *const network_files[] = { LIBRARIES, CERTIFICATES,
	"/usr/{,local/}share/ca-certificates",
	"/etc/{resolv.conf,hosts,nsswitch.conf,gai.conf}", NULL };

/* Only the parts of /etc that programs need, since others may hold secrets. */
static const char *const tool_files[] = { "/usr", "/{,s}bin", "/lib{,32,64}",
	CERTIFICATES, "/etc/{alternatives,ld.so.*,os-release,debian_version}",
	"/etc/{passwd,group,hosts,nsswitch.conf,protocols,services}",
	"/etc/{localtime,timezone,locale.alias,terminfo,mime.types,magic}",
	"/etc/{fonts,groff,manpath.config,perl,python3*,java*,R,php,texmf}",
	NULL };

const struct profile profiles[ROLE_COUNT] = {
	[ROLE_JOURNALD] = { "journal", journal_files, .link_key = true },
	[ROLE_MGMTD] = { NULL, daemon_files, .journal = true, .egress = true,
	    .admin_token = true, .chat_token = true, .definitions = true,
	    .logs = true, .engines = true },
	[ROLE_CHANNELD] = { "identity", daemon_files, .journal = true,
	    .egress = true, .chat_token = true, .definitions = true },
	[ROLE_EGRESSD] = { "keys", network_files, .journal = true,
	    .network = true, .link_key = true, .vault_key = true },
	[ROLE_PROXY] = { NULL, network_files, .journal = true,
	    .network = true },
	[ROLE_AGENTD] = { NULL, daemon_files, .journal = true, .egress = true },
	[ROLE_TOOLBOX] = { NULL, tool_files, .tools = true },
};
