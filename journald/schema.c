#include <unistd.h>

#include "common/alloc.h"
#include "common/sql.h"
#include "journald/schema.h"

#define APPLICATION_ID 0x4d555354 /* "MUST" */

/*
 * Step n takes the schema from version n to n + 1. Steps only add, and a
 * released one never changes. Times are milliseconds since the epoch. A pair
 * of columns "body, blob" holds either the bytes or the id of their blob.
 */
static const char *const migrations[] = {
	"CREATE TABLE meta (key TEXT PRIMARY KEY, value) WITHOUT ROWID;"

	"CREATE TABLE agent ("
	" id TEXT NOT NULL UNIQUE, name TEXT NOT NULL UNIQUE,"
	" status TEXT NOT NULL, registered_at INTEGER NOT NULL,"
	" restarts INTEGER NOT NULL DEFAULT 0,"
	/* Its processes up to these instances are to drain; to drain at once.
	 */
	" retired INTEGER NOT NULL DEFAULT 0, hurried INTEGER NOT NULL DEFAULT "
	"0,"
	" config TEXT NOT NULL);"
	/* Disabled or deleted since the cold start; Dash refuses these apart.
	 */
	"CREATE TABLE stopped_agent (id TEXT PRIMARY KEY) WITHOUT ROWID;"
	"CREATE TABLE provider ("
	" name TEXT PRIMARY KEY, api TEXT NOT NULL, base_url TEXT NOT NULL,"
	" keyless INTEGER NOT NULL) WITHOUT ROWID;"
	"CREATE TABLE mcp_server ("
	" key INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE,"
	" pass TEXT NOT NULL, definition TEXT NOT NULL);"
	"CREATE TABLE mcp_tools ("
	" server INTEGER NOT NULL, agent TEXT NOT NULL,"
	" listed_at INTEGER NOT NULL, digest TEXT, tools TEXT NOT NULL,"
	" UNIQUE (server, agent));"

	"CREATE TABLE conversation ("
	" key INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE,"
	" kind TEXT NOT NULL, request_id TEXT UNIQUE,"
	" agent TEXT NOT NULL, agent_name TEXT, title TEXT,"
	" revision INTEGER NOT NULL DEFAULT 1,"
	" status TEXT NOT NULL DEFAULT 'idle',"
	" owning_issue TEXT, project TEXT, preview TEXT,"
	" epoch INTEGER NOT NULL DEFAULT 0,"
	/* Turns in a row that followed an interruption; that the server began.
	 */
	" resumes INTEGER NOT NULL DEFAULT 0, chain INTEGER NOT NULL DEFAULT 0,"
	/* A summary covers the context up to this position. */
	" floor INTEGER NOT NULL DEFAULT 0,"
	/* The generation of its toolboxes, and a digest of their grants. */
	" toolbox INTEGER NOT NULL DEFAULT 0, grants TEXT,"
	" created_at INTEGER NOT NULL, updated_at INTEGER NOT NULL,"
	" deleted_at INTEGER, deleted_seq INTEGER);"
	"CREATE INDEX conversation_recent ON conversation (updated_at, id)"
	" WHERE kind = 'user' AND deleted_at IS NULL;"
	"CREATE INDEX conversation_of_agent"
	" ON conversation (agent, updated_at, id)"
	" WHERE kind = 'user' AND deleted_at IS NULL;"

	"CREATE TABLE turn ("
	" key INTEGER PRIMARY KEY AUTOINCREMENT,"
	" conversation INTEGER NOT NULL, id TEXT NOT NULL,"
	" legacy INTEGER NOT NULL, origin TEXT NOT NULL DEFAULT 'user',"
	" request_id TEXT, first_position INTEGER NOT NULL,"
	" first_seq INTEGER NOT NULL, last_seq INTEGER);"
	"CREATE UNIQUE INDEX turn_id ON turn (id) WHERE NOT legacy;"
	"CREATE INDEX turn_of_conversation ON turn (conversation);"
	"CREATE INDEX turn_unasked ON turn (conversation, first_seq)"
	" WHERE origin != 'user';"
	"CREATE TABLE message ("
	" conversation INTEGER NOT NULL, ordinal INTEGER NOT NULL,"
	" id TEXT NOT NULL, turn INTEGER NOT NULL, role TEXT NOT NULL,"
	" status TEXT NOT NULL, created_at INTEGER NOT NULL,"
	" updated_at INTEGER NOT NULL, body BLOB, blob TEXT,"
	" UNIQUE (conversation, ordinal));"
	"CREATE TABLE event ("
	" id INTEGER PRIMARY KEY, conversation INTEGER NOT NULL,"
	" seq INTEGER NOT NULL, turn INTEGER NOT NULL, at INTEGER NOT NULL,"
	" kind TEXT NOT NULL, body BLOB, blob TEXT, UNIQUE (conversation, "
	"seq));"
	"CREATE TABLE context ("
	" conversation INTEGER NOT NULL, position INTEGER NOT NULL,"
	" body BLOB, blob TEXT, UNIQUE (conversation, position));"

	/* These have rows only while their turn is live. Holder -1 is a parked
	   turn's. */
	"CREATE TABLE lease ("
	" turn INTEGER PRIMARY KEY, conversation INTEGER NOT NULL UNIQUE,"
	" agent TEXT NOT NULL, holder INTEGER, epoch INTEGER,"
	" front INTEGER, socket INTEGER, titling INTEGER NOT NULL DEFAULT 0,"
	" deaths INTEGER NOT NULL DEFAULT 0, alone INTEGER NOT NULL DEFAULT 0,"
	" calling INTEGER NOT NULL DEFAULT 0, began_at INTEGER NOT NULL,"
	" config TEXT NOT NULL);"
	"CREATE INDEX lease_holder ON lease (holder, agent);"
	"CREATE TABLE open_call ("
	" turn INTEGER NOT NULL, id TEXT NOT NULL, name TEXT NOT NULL,"
	" started INTEGER NOT NULL DEFAULT 0, output INTEGER NOT NULL DEFAULT "
	"0,"
	/* A call that waits needs no process. Its news is for the next holder.
	 */
	" waiting INTEGER NOT NULL DEFAULT 0, news TEXT,"
	/* The children that a wait_workers waits for. */
	" awaited TEXT, UNIQUE (turn, id));"

	/* Once one has steered a turn or was removed, only its id matters. */
	"CREATE TABLE input ("
	" key INTEGER PRIMARY KEY, conversation INTEGER NOT NULL,"
	" id TEXT UNIQUE, origin TEXT NOT NULL, steer INTEGER NOT NULL,"
	" waiting INTEGER NOT NULL DEFAULT 1, turn INTEGER, preview TEXT,"
	" request_id TEXT, sender INTEGER, quiet INTEGER NOT NULL DEFAULT 0,"
	/* More context entries; or for a notification, events. */
	" created_at INTEGER NOT NULL, extras TEXT NOT NULL,"
	" body BLOB, blob TEXT);"
	"CREATE INDEX input_of_conversation ON input (conversation, waiting);"
	"CREATE TABLE file ("
	" conversation INTEGER NOT NULL, id TEXT NOT NULL, name TEXT NOT NULL,"
	" size INTEGER NOT NULL, body BLOB, blob TEXT,"
	" UNIQUE (conversation, id));"

	/* Days are UTC's, and costs are billionths of a dollar. */
	"CREATE TABLE reservation ("
	" key INTEGER PRIMARY KEY, holder INTEGER NOT NULL,"
	" attempt INTEGER NOT NULL, turn INTEGER NOT NULL, day TEXT NOT NULL,"
	" payer TEXT NOT NULL, model TEXT NOT NULL, size INTEGER NOT NULL,"
	" tokens INTEGER NOT NULL, cost INTEGER NOT NULL,"
	" seq INTEGER NOT NULL);"
	"CREATE INDEX reservation_holder ON reservation (holder, attempt);"
	"CREATE INDEX reservation_turn ON reservation (turn);"
	"CREATE TABLE budget ("
	" day TEXT, owner TEXT, tokens INTEGER NOT NULL, cost INTEGER NOT NULL,"
	" PRIMARY KEY (day, owner)) WITHOUT ROWID;"
	"CREATE TABLE spend ("
	" day TEXT, turn INTEGER, model TEXT, agent TEXT NOT NULL,"
	" conversation TEXT NOT NULL, turn_id TEXT NOT NULL,"
	" calls INTEGER NOT NULL, estimated INTEGER NOT NULL,"
	" unpriced INTEGER NOT NULL, input INTEGER NOT NULL,"
	" output INTEGER NOT NULL, cache_read INTEGER NOT NULL,"
	" cache_write INTEGER NOT NULL, cost INTEGER NOT NULL,"
	" PRIMARY KEY (day, turn, model)) WITHOUT ROWID;"

	/* A title's subject is the conversation to name, or 0 for a front. */
	"CREATE TABLE oneoff ("
	" conversation INTEGER PRIMARY KEY, front INTEGER, socket INTEGER,"
	" subject INTEGER, UNIQUE (front, socket));"
	/* What a user is asked. state is pending, allowed, denied, answered or
	   closed. */
	"CREATE TABLE request ("
	" key INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE,"
	" conversation INTEGER NOT NULL, turn INTEGER NOT NULL, call TEXT,"
	" kind TEXT NOT NULL, subject TEXT NOT NULL, question TEXT NOT NULL,"
	" options TEXT NOT NULL, detail TEXT, created_at INTEGER NOT NULL,"
	" state TEXT NOT NULL DEFAULT 'pending');"
	"CREATE INDEX request_pending ON request (turn) WHERE state = "
	"'pending';"
	"CREATE INDEX request_of_conversation ON request (conversation);"

	"CREATE TABLE note ("
	" agent TEXT NOT NULL, name TEXT NOT NULL COLLATE NOCASE,"
	" description TEXT NOT NULL, updated_at INTEGER NOT NULL,"
	" content TEXT NOT NULL, UNIQUE (agent, name));"
	"CREATE TABLE note_index ("
	" conversation INTEGER PRIMARY KEY, text TEXT NOT NULL);"

	/* journald/search/ adds a table words_N once volume N is made. */
	"CREATE TABLE unread_turn ("
	" key INTEGER PRIMARY KEY, conversation INTEGER NOT NULL,"
	" position INTEGER NOT NULL, last INTEGER NOT NULL,"
	" at INTEGER NOT NULL);"
	"CREATE TABLE passage ("
	" key INTEGER PRIMARY KEY, conversation INTEGER NOT NULL,"
	" position INTEGER NOT NULL, at INTEGER NOT NULL,"
	" by_user INTEGER NOT NULL, start INTEGER NOT NULL,"
	" size INTEGER NOT NULL, copy TEXT);"
	"CREATE INDEX passage_of_conversation ON passage (conversation);"
	"CREATE TABLE volume ("
	" key INTEGER PRIMARY KEY, made INTEGER NOT NULL DEFAULT 0,"
	" size INTEGER NOT NULL DEFAULT 0, passages INTEGER NOT NULL DEFAULT 0,"
	" indexed INTEGER NOT NULL DEFAULT 0);"

	/*
	 * run is the parent's turn that made it. The columns from status on are
	 * of its latest run. brief is the constant part of Dash's SubagentInfo.
	 */
	"CREATE TABLE child ("
	" conversation INTEGER PRIMARY KEY, parent INTEGER NOT NULL,"
	" root INTEGER NOT NULL, depth INTEGER NOT NULL, run INTEGER NOT NULL,"
	" name TEXT, messages INTEGER NOT NULL DEFAULT 0,"
	" status TEXT, started_at INTEGER, ended_at INTEGER, launcher INTEGER,"
	" call TEXT, tool_calls INTEGER, input_tokens INTEGER,"
	" output_tokens INTEGER, limited INTEGER, asking TEXT, question TEXT,"
	" shown_at INTEGER NOT NULL DEFAULT 0, quiet INTEGER,"
	" unreported INTEGER NOT NULL DEFAULT 0, report TEXT, config TEXT,"
	" brief TEXT NOT NULL, wish TEXT NOT NULL);"
	"CREATE INDEX child_of_parent ON child (parent);"
	"CREATE INDEX child_of_root ON child (root);"
	"CREATE INDEX child_of_run ON child (run);"
	"CREATE INDEX child_live ON child (parent) WHERE ended_at IS NULL;"
	"CREATE TABLE checkout ("
	" child INTEGER PRIMARY KEY, agent TEXT NOT NULL, place TEXT NOT NULL,"
	" state TEXT NOT NULL, errand INTEGER UNIQUE, parent_config TEXT NOT "
	"NULL);"
	"CREATE TABLE due ("
	" kind INTEGER, subject INTEGER, at INTEGER NOT NULL,"
	" PRIMARY KEY (kind, subject)) WITHOUT ROWID;"
	"CREATE INDEX due_at ON due (at);"

	"CREATE TABLE blob ("
	" id TEXT PRIMARY KEY, sender INTEGER NOT NULL, conversation INTEGER,"
	" pieces INTEGER NOT NULL, complete INTEGER NOT NULL) WITHOUT ROWID;"
	"CREATE INDEX blob_owner ON blob (conversation, sender);"
	"CREATE TABLE blob_piece ("
	" blob TEXT NOT NULL, piece INTEGER NOT NULL, bytes BLOB NOT NULL,"
	" UNIQUE (blob, piece));"

	"CREATE TABLE output ("
	" conversation INTEGER NOT NULL, number INTEGER NOT NULL,"
	" piece INTEGER NOT NULL, bytes BLOB NOT NULL,"
	" UNIQUE (conversation, number, piece));"

	"CREATE TABLE sender ("
	" instance INTEGER PRIMARY KEY, batch INTEGER NOT NULL,"
	" replies BLOB NOT NULL);"
	"CREATE TABLE survey ("
	" agent TEXT, workspace TEXT, stamp TEXT NOT NULL, body BLOB NOT NULL,"
	" UNIQUE (agent, workspace));"
	"CREATE TABLE notice (id INTEGER PRIMARY KEY, body TEXT NOT NULL);"
	"CREATE TABLE ticket ("
	" digest TEXT PRIMARY KEY, expires_at INTEGER NOT NULL) WITHOUT ROWID;"
	/* ref is how a front names an action, until it tells the outcome. */
	"CREATE TABLE audit ("
	" id INTEGER PRIMARY KEY, at INTEGER NOT NULL, last_at INTEGER NOT "
	"NULL,"
	" count INTEGER NOT NULL, kind TEXT NOT NULL, actor TEXT NOT NULL,"
	" action TEXT NOT NULL, subject TEXT, detail TEXT,"
	" outcome TEXT NOT NULL, agent TEXT, conversation TEXT, ref TEXT);"
	"CREATE INDEX audit_kind ON audit (kind, actor);"
	"CREATE INDEX audit_time ON audit (at, kind) WHERE outcome = 'refused';"
	"CREATE INDEX audit_open ON audit (ref) WHERE ref IS NOT NULL;"
	"CREATE TABLE purge (conversation INTEGER PRIMARY KEY);",

	/*
	 * at is the one time, or the start of the intervals. next_at is found
	 * anew if the clock is set back to before holds_from. unasked is for
	 * one that an agent added in a turn that no user began.
	 */
	"CREATE TABLE schedule ("
	" key INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE,"
	" conversation INTEGER NOT NULL, author TEXT NOT NULL,"
	" unasked INTEGER NOT NULL, created_at INTEGER NOT NULL,"
	" at INTEGER NOT NULL, every TEXT, cron TEXT, zone TEXT,"
	" state TEXT NOT NULL DEFAULT 'paused', problem TEXT,"
	" next_at INTEGER, holds_from INTEGER,"
	" preview TEXT NOT NULL, prompt TEXT NOT NULL);"
	"CREATE INDEX schedule_of_conversation ON schedule (conversation);"
	"CREATE INDEX schedule_holds ON schedule (holds_from);"
	"CREATE TABLE schedule_run ("
	" key INTEGER PRIMARY KEY, schedule INTEGER NOT NULL,"
	" id TEXT NOT NULL UNIQUE, status TEXT NOT NULL DEFAULT 'waiting',"
	" due_at INTEGER NOT NULL, started_at INTEGER, ended_at INTEGER,"
	" skipped INTEGER NOT NULL DEFAULT 0, reason TEXT);"
	"CREATE INDEX run_of_schedule ON schedule_run (schedule);"
	"CREATE TABLE device ("
	" key INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE,"
	" digest TEXT NOT NULL UNIQUE, paired_at INTEGER NOT NULL,"
	" seen_at INTEGER);"
	/* The key of the device that got it; 0 for the chat token. */
	"ALTER TABLE ticket ADD COLUMN device INTEGER NOT NULL DEFAULT 0;"

	"CREATE TABLE import_mark ("
	" name TEXT PRIMARY KEY, state TEXT NOT NULL) WITHOUT ROWID;"
	/* The source's version of it, and its revision here at that time. */
	"CREATE TABLE import_conversation ("
	" id TEXT PRIMARY KEY, conversation INTEGER NOT NULL,"
	" version TEXT NOT NULL, revision INTEGER NOT NULL) WITHOUT ROWID;"

	"CREATE TABLE channel ("
	" key INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE,"
	" registered_at INTEGER NOT NULL, config TEXT NOT NULL,"
	" generation INTEGER NOT NULL DEFAULT 0, holder INTEGER,"
	" not_before INTEGER NOT NULL DEFAULT 0, account TEXT, problem TEXT);"
	/* username is NULL until someone has been answered there. */
	"CREATE TABLE chat ("
	" key INTEGER PRIMARY KEY AUTOINCREMENT, channel INTEGER NOT NULL,"
	" id TEXT NOT NULL, topic TEXT NOT NULL, title TEXT, username TEXT,"
	" is_group INTEGER NOT NULL DEFAULT 0,"
	" not_before INTEGER NOT NULL DEFAULT 0, UNIQUE (channel, id, topic));"
	"CREATE TABLE chat_conversation ("
	" conversation INTEGER PRIMARY KEY, chat INTEGER NOT NULL, model TEXT,"
	" current INTEGER NOT NULL DEFAULT 1,"
	" last_file INTEGER NOT NULL DEFAULT 0);"
	"CREATE INDEX conversation_of_chat ON chat_conversation (chat, "
	"current);"
	/* One without a code has been accepted. */
	"CREATE TABLE chat_sender ("
	" channel INTEGER, id TEXT, name TEXT, username TEXT,"
	" chat INTEGER NOT NULL, at INTEGER NOT NULL, code TEXT,"
	" PRIMARY KEY (channel, id)) WITHOUT ROWID;"
	/* It has a body while it waits. input is the message that it became. */
	"CREATE TABLE arrival ("
	" key INTEGER PRIMARY KEY AUTOINCREMENT, channel INTEGER NOT NULL,"
	" id TEXT NOT NULL, chat INTEGER NOT NULL, at INTEGER NOT NULL,"
	" stored_at INTEGER NOT NULL, ready_at INTEGER, urgent INTEGER,"
	" input TEXT UNIQUE, guest INTEGER, body TEXT, UNIQUE (channel, id));"
	"CREATE INDEX arrival_waiting ON arrival (chat, at)"
	" WHERE body NOT NULL;"
	"CREATE INDEX arrival_age ON arrival (stored_at);"
	/*
	 * A row with a turn is a draft: its body has the text through seq, and
	 * shown is how much went out. message is the one to edit.
	 */
	"CREATE TABLE outbox ("
	" key INTEGER PRIMARY KEY AUTOINCREMENT, chat INTEGER NOT NULL,"
	" conversation INTEGER, kind TEXT NOT NULL, turn INTEGER, seq INTEGER,"
	" owed INTEGER, shown INTEGER, typed_at INTEGER, message TEXT,"
	" piece INTEGER NOT NULL DEFAULT 0, sending INTEGER NOT NULL DEFAULT 0,"
	" doubt INTEGER NOT NULL DEFAULT 0, next_at INTEGER NOT NULL DEFAULT 0,"
	" attempts INTEGER NOT NULL DEFAULT 0, problem TEXT,"
	" created_at INTEGER NOT NULL, detail TEXT NOT NULL,"
	" body BLOB, blob TEXT);"
	"CREATE INDEX outbox_of_chat ON outbox (chat, sending);"
	"CREATE INDEX outbox_draft ON outbox (turn) WHERE turn NOT NULL;"
	"CREATE TABLE undelivered ("
	" channel INTEGER NOT NULL, at INTEGER NOT NULL, chat TEXT NOT NULL,"
	" conversation TEXT, problem TEXT NOT NULL);"

	"CREATE TABLE team ("
	" position INTEGER PRIMARY KEY, lead TEXT UNIQUE, body TEXT NOT NULL);"
	/*
	 * An executor's latest task. message is kept while that is queued. owed
	 * is for a report, and waiter is the lead's call that awaits a stop.
	 */
	"CREATE TABLE delegation ("
	" conversation INTEGER PRIMARY KEY, lead INTEGER NOT NULL,"
	" hard INTEGER NOT NULL, base TEXT NOT NULL, continued INTEGER NOT "
	"NULL,"
	" type TEXT, task TEXT, message TEXT, status TEXT, reason TEXT,"
	" stopped_by TEXT, accepted_at INTEGER, ended_at INTEGER,"
	" supplemental INTEGER, retries INTEGER, retry_at INTEGER,"
	" owed INTEGER NOT NULL DEFAULT 0, waiter TEXT);"
	"CREATE INDEX delegation_of_lead ON delegation (lead, ended_at);"
	/* A lead's delegations since the user's last message. */
	"ALTER TABLE conversation ADD COLUMN delegated INTEGER NOT NULL"
	" DEFAULT 0;"

	/* Rows of these two last while the turn is live. */
	"CREATE TABLE engine_turn ("
	" turn INTEGER PRIMARY KEY, toolbox INTEGER NOT NULL,"
	" fed INTEGER NOT NULL DEFAULT 0, stopping INTEGER NOT NULL DEFAULT 0,"
	" suspect INTEGER NOT NULL DEFAULT 0, sound INTEGER NOT NULL DEFAULT "
	"0);"
	"CREATE TABLE engine_order ("
	" key INTEGER PRIMARY KEY AUTOINCREMENT, turn INTEGER NOT NULL,"
	" input INTEGER, body TEXT, UNIQUE (turn, input));"
	"CREATE TABLE engine_session ("
	" conversation INTEGER PRIMARY KEY, id TEXT NOT NULL);"
	"ALTER TABLE reservation ADD COLUMN relayed INTEGER NOT NULL DEFAULT 0;"
	/* The engine's own id for it. */
	"ALTER TABLE request ADD COLUMN ref TEXT;"
	"ALTER TABLE turn ADD COLUMN retryable INTEGER NOT NULL DEFAULT 0;"
	"ALTER TABLE turn ADD COLUMN unconfirmed INTEGER NOT NULL DEFAULT 0;"

	/* The live stream asks often who has any. */
	"CREATE INDEX input_waiting ON input (conversation) WHERE waiting;"

	/* A row lasts as long as its toolbox, which description describes. */
	"CREATE TABLE terminal ("
	" key INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE,"
	" boot TEXT NOT NULL, title TEXT NOT NULL, bound INTEGER NOT NULL,"
	" conversation INTEGER NOT NULL, created_at INTEGER NOT NULL,"
	" config TEXT NOT NULL, description TEXT NOT NULL);"

	"CREATE TABLE project ("
	" key INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE,"
	" name TEXT NOT NULL, cwd TEXT NOT NULL, worktree TEXT,"
	" created_at INTEGER NOT NULL, deleted_at INTEGER,"
	/* The one that is making its worktree; why that failed. */
	" errand INTEGER UNIQUE, problem TEXT);"
	/* conversation is the target; message, the last that it went with. */
	"CREATE TABLE reference ("
	" key INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE,"
	" conversation INTEGER NOT NULL, captured_at INTEGER NOT NULL,"
	" message TEXT, source TEXT NOT NULL, text TEXT NOT NULL);"
	"CREATE INDEX reference_of_target ON reference (conversation);"
	"CREATE TABLE statistic ("
	" conversation INTEGER PRIMARY KEY, figures TEXT NOT NULL);"
	"ALTER TABLE reservation ADD COLUMN began_at INTEGER;"
	/* The events that start and end tool calls. */
	"CREATE TABLE tool_event ("
	" conversation INTEGER NOT NULL, seq INTEGER NOT NULL, call TEXT,"
	" ends INTEGER NOT NULL, UNIQUE (conversation, seq));"
	"CREATE INDEX tool_event_of_call ON tool_event (conversation, call);"
	"INSERT INTO tool_event SELECT conversation, seq, json ->> 'id',"
	" json ->> 'type' = 'tool_result' FROM (SELECT conversation, seq,"
	" CAST(body AS TEXT) AS json FROM event WHERE kind = 'event')"
	" WHERE iif(json_valid(json), json ->> 'type', '')"
	" IN ('tool_use_start', 'tool_result');"
	/* An archive keeps a few members of its last configuration. */
	"ALTER TABLE conversation ADD COLUMN archived_at INTEGER;"
	"ALTER TABLE conversation ADD COLUMN kept TEXT;"
	/* A project's key. The column "project" is Dash's label for one. */
	"ALTER TABLE conversation ADD COLUMN place INTEGER;"
	"CREATE INDEX conversation_place ON conversation (place)"
	" WHERE place NOT NULL;"
	/* A merge patch to its agent's configuration. */
	"ALTER TABLE conversation ADD COLUMN settings TEXT;",

	/* One row. report is its holder's last word on the tunnel. */
	"CREATE TABLE relay (enrollment TEXT, holder INTEGER, report TEXT);"
	"INSERT INTO relay DEFAULT VALUES;"
	/* What the relay knows its credential by; NULL for one on the LAN. */
	"ALTER TABLE device ADD COLUMN relay_digest TEXT;"
	/* It has the id of a conversation, or else that of a terminal. */
	"CREATE TABLE preview ("
	" key INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE,"
	" issuer TEXT NOT NULL, conversation TEXT, terminal TEXT,"
	" port INTEGER NOT NULL, expires_at INTEGER NOT NULL);"
	/* A sign-in link, until it is used, and then the session that it began.
	 */
	"CREATE TABLE session ("
	" key INTEGER PRIMARY KEY AUTOINCREMENT, digest TEXT NOT NULL UNIQUE,"
	" begun INTEGER NOT NULL, expires_at INTEGER NOT NULL);",
};

#define SCHEMA_VERSION ((int)nitems(migrations))

static int
stored_version(void)
{
	return (int)sql_number("PRAGMA user_version", "");
}

static void
migrate(const char *path)
{
	int version = stored_version();
	char_auto *stamp = xasprintf(
	    "PRAGMA application_id = %d; PRAGMA user_version = %d",
	    APPLICATION_ID, SCHEMA_VERSION);

	if (version > 0 && path != NULL) {
		char_auto *snapshot = xasprintf("%s.v%d", path, version);

		unlink(snapshot);
		sql_run("VACUUM INTO ?", "s", snapshot);
	}
	sql_script("BEGIN IMMEDIATE");
	for (; version < SCHEMA_VERSION; version++)
		sql_script(migrations[version]);
	sql_script(stamp);
	sql_script("COMMIT");
}

int
schema_is_outdated(struct error *err)
{
	int version = stored_version();
	bool ours = sql_number("PRAGMA application_id", "") == APPLICATION_ID;
	bool empty = sql_number("SELECT count(*) FROM sqlite_schema", "") == 0;

	if (sql_collect(err) < 0)
		return -1;
	if ((!ours && !empty) || version < 0)
		return fail(err, ERR_INVALID, "it is not Muster's database");
	if (version > SCHEMA_VERSION)
		return fail(err, ERR_INVALID,
		    "its schema has version %d, from a newer Muster, and this "
		    "one knows up to %d; musterd(8) gives the way back",
		    version, SCHEMA_VERSION);
	return version < SCHEMA_VERSION;
}

int
schema_prepare(const char *path, struct error *err)
{
	int outdated = schema_is_outdated(err);

	if (outdated < 0)
		return -1;
	/* A delta's commit rewrites three pages, so they had best be small. */
	if (stored_version() == 0)
		sql_script("PRAGMA page_size = 1024; PRAGMA auto_vacuum = "
			   "INCREMENTAL");
	sql_script(
	    "PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 41943040");
	if (outdated)
		migrate(path);
	sql_script("PRAGMA synchronous = NORMAL; PRAGMA temp_store = MEMORY");
	if (sql_collect(err) < 0)
		return fail(err, err->code, "%s%s",
		    outdated ? "its migration failed: " : "", err->msg);
	return 0;
}
