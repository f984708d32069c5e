#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/id.h"
#include "common/owner.h"
#include "relayd/database.h"

#define APPLICATION_ID 0x4d755279

/* Only ever add a step. */
static const char *const migrations[] = {
	"CREATE TABLE signer (seed TEXT NOT NULL);"
	"CREATE TABLE organization ("
	" key INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL,"
	" name TEXT NOT NULL UNIQUE, created_at INTEGER NOT NULL);"
	"CREATE TABLE token ("
	" organization INTEGER NOT NULL, member TEXT NOT NULL,"
	" digest TEXT NOT NULL UNIQUE, created_at INTEGER NOT NULL,"
	" UNIQUE (organization, member));"
	/* No row is ever deleted, which is what keeps an address claimed. */
	"CREATE TABLE server ("
	" key INTEGER PRIMARY KEY, address TEXT NOT NULL UNIQUE,"
	" organization INTEGER NOT NULL, public_key TEXT NOT NULL,"
	" created_at INTEGER NOT NULL, removed_at INTEGER);"
	"CREATE INDEX server_of_organization ON server (organization);"
	"CREATE TABLE device ("
	" key INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL,"
	" server INTEGER NOT NULL, label TEXT, digest TEXT NOT NULL UNIQUE,"
	" created_at INTEGER NOT NULL);"
	"CREATE INDEX device_of_server ON device (server);"
	/* Those that have been used, until they expire. */
	"CREATE TABLE proof ("
	" expires INTEGER, digest TEXT, PRIMARY KEY (expires, digest))"
	" WITHOUT ROWID;",
};

static unsigned char seed[crypto_sign_SEEDBYTES];

/* Only a spent proof is written outside of these, and need not wait for the
 * disk. */
void
database_begin(void)
{
	sql_script("PRAGMA synchronous = FULL; BEGIN IMMEDIATE");
}

int
database_end(struct error *err)
{
	error_auto later = { 0 };

	if (err->code == ERR_NONE)
		sql_script("COMMIT");
	if (sql_collect(err) < 0)
		fail(err, err->code, "the relay's database: %s", err->msg);
	if (!sqlite3_get_autocommit(sql_connection()))
		sql_script("ROLLBACK");
	sql_script("PRAGMA synchronous = NORMAL");
	sql_collect(&later);
	return err->code == ERR_NONE ? 0 : -1;
}

static int
migrate(struct error *err)
{
	int64_t version = sql_number("PRAGMA user_version", "");
	char_auto *stamp = xasprintf(
	    "PRAGMA application_id = %d; PRAGMA user_version = %zu",
	    APPLICATION_ID, nitems(migrations));

	if (sql_number("PRAGMA application_id", "") != APPLICATION_ID &&
	    sql_number("SELECT count(*) FROM sqlite_schema", "") > 0)
		return fail(err, ERR_INVALID, "it is not a relay's database");
	if (version < 0 || version > (int64_t)nitems(migrations))
		return fail(
		    err, ERR_INVALID, "it is from a newer muster-relayd");
	for (; version < (int64_t)nitems(migrations); version++) {
		sql_script(migrations[version]);
		sql_script(stamp);
	}
	return 0;
}

static int
load_seed(struct error *err)
{
	char_auto *fresh = random_hex(sizeof(seed));
	size_t size;

	sql_run("INSERT INTO signer SELECT ? WHERE NOT EXISTS (SELECT 1 FROM "
		"signer)",
	    "s", fresh);

	char_auto *text = sql_string("SELECT seed FROM signer", "");
	if (text == NULL ||
	    sodium_hex2bin(seed, sizeof(seed), text, strlen(text), NULL, &size,
		NULL) < 0 ||
	    size != sizeof(seed))
		return fail(err, ERR_INVALID, "its signing key is damaged");
	return 0;
}

static int
prepare(const char *path, struct error *err)
{
	if (sql_open(path, true, err) < 0)
		return -1;
	sql_script("PRAGMA journal_mode = WAL");
	database_begin();
	if (migrate(err) == 0)
		load_seed(err);
	return database_end(err);
}

int
database_open(const char *directory, bool create, struct error *err)
{
	char_auto *path = xasprintf("%s/relay.db", directory);

	if (!create && access(path, F_OK) < 0 && errno == ENOENT)
		return fail(err, ERR_NOT_FOUND,
		    "there is no %s; check --data-dir, or begin with "
		    "'muster-relayd org create'",
		    path);
	umask(077);
	if (mkdir(directory, 0700) < 0 && errno != EEXIST)
		return fail(err, ERR_SYSTEM, "cannot make %s: %m", directory);

	fd_auto fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0)
		return fail(err, ERR_SYSTEM, "cannot open %s: %m", directory);
	if (owner_become(fd, err) < 0 || prepare(path, err) < 0)
		return fail(err, err->code, "%s: %s", path, err->msg);
	return 0;
}

bool
database_has_changed(void)
{
	static int64_t last;
	int64_t before = last;

	last = sql_number("PRAGMA data_version", "");
	return last != before;
}

const unsigned char *
database_seed(void)
{
	return seed;
}
