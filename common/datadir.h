/* What the CLI needs of the data directory; musterd(8) describes the rest. */
#ifndef COMMON_DATADIR_H
#define COMMON_DATADIR_H

/* One line each. */
#define DATADIR_ADMIN_TOKEN "admin.token"
#define DATADIR_CHAT_TOKEN "chat.token"

/* Locked while a server runs; it holds the pid. */
#define DATADIR_LOCK "lock"

/* In the folder "journal". */
#define DATADIR_PRICES "prices.conf"
#define DATADIR_DATABASE "muster.db"

/*
 * "MANAGEMENT-PORT CHANNEL-PORT", as last bound. Then a line "lan PORT" and a
 * line "webhook PORT", each if that listener is open.
 */
#define DATADIR_PORTS "ports"

/*
 * The first of flag, $MUSTER_DATA_DIR, $XDG_STATE_HOME/muster and
 * ~/.local/state/muster, for the caller to free.
 */
char *datadir_choose(const char *flag);

#define DATADIR_PACKAGED "/var/lib/muster"

/*
 * The same, for a client. If none is named and no server has run in the user's
 * own, it is the packaged service's, if that exists.
 */
char *datadir_find(const char *flag);

#endif
