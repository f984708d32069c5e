/*
 * The settings of muster.conf(5). The supervisor reads the file and passes
 * the values to each child, so this table serves both.
 */
#ifndef COMMON_SETTINGS_H
#define COMMON_SETTINGS_H

#include <stdbool.h>
#include <stddef.h>

#include "common/control.h"
#include "common/error.h"

enum {
	TITLES_OFF,
	TITLES_MESSAGE,
	TITLES_MODEL
};

enum {
	LAN_OFF,
	LAN_PAIRED,
	LAN_ON
};

enum {
	SEARCH_OFF,
	SEARCH_BRAVE,
	SEARCH_SEARXNG
};

/* A choice is held as the position of its word: off or on, normal or full. */
struct settings {
	long management_port;
	long channel_port;
	char *public_url;
	char *web_origins;
	char *gateway_id;
	char *group;
	long drain_seconds;
	long handover_seconds;
	long hang_seconds;
	long verbose;

	long lan_mode;
	char *lan_address;
	long lan_port;

	char *relay_url;
	char *control_plane_url;
	long relay_web_app;
	long relay_ping_seconds;
	long relay_renew_seconds;

	char *webhook_address;
	long webhook_port; /* -1 if it is not set */
	char *webhook_certificate;
	char *webhook_key;

	long sync_full;

	long max_rounds;
	long titles;
	long max_agent_processes;
	long agent_idle_seconds;

	long max_children;
	long max_server_children;
	long max_spawns;
	long max_depth;
	long max_child_messages;
	long child_seconds;
	long question_seconds;
	long max_chain;

	long max_delegations;
	long continuation_seconds;

	long engine_start_seconds;
	long engine_suspect_seconds;
	long engine_silence_seconds;
	long engine_stop_seconds;
	long engine_idle_seconds;
	long engine_output_mib;
	char *engine_registry;
	char *engine_node_url;
	char *engine_install_hosts;
	char *engines; /* see engine_settings.h */

	long provider_silence_seconds;
	long provider_retries;
	char *anthropic_version;
	char *ollama_url;

	char *https_proxy;
	char *http_proxy;
	char *no_proxy;
	char *ca_file;
	long host_wait_seconds;
	long connection_idle_seconds;

	long search_engine;
	char *search_url;

	char *agent_daily_tokens;
	char *agent_daily_cost;
	char *server_daily_tokens;
	char *server_daily_cost;

	long sandbox;
	char *sandbox_user;
	long max_toolboxes;
	long toolbox_idle_seconds;
	long tmp_megabytes;

	char *agent_memory;
	long agent_processes;
	long agent_cpu_percent;
	char *conversation_memory;
	long conversation_processes;
};

/* Fills in every default. */
void settings_init(struct settings *);
void settings_clear(struct settings *);

/* name is "section.key". Fails with ERR_NOT_FOUND for an unknown one. */
int settings_set(
    struct settings *, const char *name, const char *value, struct error *);

/* The name of setting i, or NULL past the last; and its value as text. */
const char *settings_name(size_t i);
char *settings_value(const struct settings *, size_t i);

/* Whether setting i may hold a proxy's password. */
bool settings_is_secret(size_t i);

/* Takes the values in a message. Another version's may lack some, or have more.
 */
void settings_receive(struct settings *, const struct control_message *);

/* Undoes a change to setting i if it is fixed at the start; true if it did. */
bool settings_keep_fixed(
    struct settings *next, const struct settings *running, size_t i);

#endif
