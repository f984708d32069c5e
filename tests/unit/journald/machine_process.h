/*
 * journald's batches and database in a child process, so that a crash loses
 * all that a real one would: the open transaction and every cache.
 *
 * An order is {fault, now, processes?, batches}. A batch is {role, instance,
 * agent, batch, calls}, and journald's own has no role. A call or a reply is
 * its record's head with "parts"; a part that is a string stands for raw bytes.
 * The outcome is {answers, feed, synced}, or {} if the commit failed.
 */
#ifndef TESTS_UNIT_JOURNALD_MACHINE_PROCESS_H
#define TESTS_UNIT_JOURNALD_MACHINE_PROCESS_H

#include <signal.h>
#include <string.h>
#include <sys/socket.h>

#include "common/buffer.h"
#include "common/sql.h"
#include "journald/batch.h"
#include "journald/events.h"
#include "journald/processes.h"
#include "journald/server.h"
#include "journald/storage.h"
#include "tests/unit/seeded.h"

enum fault {
	FAULT_NONE,
	FAULT_DEATH,   /* at the moment before the commit */
	FAULT_REFUSAL, /* the commit fails, and the process lives */
};

static pid_t journal_pid;
static FILE *journal_link;
static bool synced, committed;

/* SQLite finds these before libc's: syncs are seen, and take no time. */
int
fsync(int fd)
{
	synced = true;
	return 0;
}

int
fdatasync(int fildes)
{
	return fsync(fildes);
}

static void
send_line(FILE *link, const json_t *value)
{
	char_auto *text = json_text(value);

	dprintf(fileno(link), "%s\n", text);
}

static json_t *
receive_line(FILE *link)
{
	char_auto *line = NULL;
	size_t room = 0;

	return getline(&line, &room, link) > 0 ? json_loads(line, 0, NULL) :
						 NULL;
}

static void
write_call(struct evbuffer *frame, json_t *call)
{
	buffer_auto *parts = evbuffer_new();
	json_t *value;
	size_t i;

	json_array_foreach (json_object_get(call, "parts"), i, value) {
		char_auto *text = json_text(value);
		struct part part = part_of_string(
		    json_is_string(value) ? json_string_value(value) : text);

		record_add_part(parts, &part);
	}
	json_object_del(call, "parts");
	record_write_gathered(frame, call, parts);
}

static struct batch *
batch_of(json_t *order)
{
	json_t *calls = json_object_get(order, "calls"), *call;
	const char *role = json_get_string(order, "role");
	error_auto err = { 0 };
	size_t i;

	if (role == NULL) {
		call = json_array_get(calls, 0);
		return batch_own_take(
		    json_get_string(call, "method"), json_copy(call));
	}

	struct identity from = { .role = role_parse(role),
		.instance = json_get_integer(order, "instance") };
	json_auto_t *head = json_pack(
	    "{s:O}", "batch", json_object_get(order, "batch"));
	buffer_auto *frame = evbuffer_new();

	snprintf(from.agent, sizeof(from.agent), "%s",
	    json_get_string(order, "agent"));
	record_write(frame, head, NULL, 0);
	json_array_foreach (calls, i, call)
		write_call(frame, call);

	struct part bytes = part_of_buffer(frame);
	struct batch *b = batch_parse(&from, bytes.data, bytes.size, &err);
	require(b != NULL, "a batch was not understood: %s", err.msg);
	return b;
}

static json_t *
read_records(struct evbuffer *frame)
{
	struct part all = part_of_buffer(frame);
	json_t *records = json_array();
	error_auto err = { 0 };
	record_auto r = { 0 };

	for (const char *at = all.data; at < all.data + all.size;) {
		json_t *parts = json_array();

		require(record_read(&at, all.data + all.size, &r, &err) == 0,
		    "an answer is malformed: %s", err.msg);
		for (size_t i = 0; i < r.nparts; i++)
			json_array_append_new(parts,
			    json_loadb(
				r.parts[i].data, r.parts[i].size, 0, NULL));
		json_object_set_new(r.head, "parts", parts);
		json_array_append(records, r.head);
	}
	return records;
}

/* What subscribers would be sent now. */
static json_t *
read_feed(int64_t *place)
{
	json_auto_t *head = json_object();
	buffer_auto *parts = evbuffer_new();
	buffer_auto *frame = evbuffer_new();

	*place = events_feed(
	    &(struct request){ .result = head, .result_parts = parts }, *place);
	record_write_gathered(frame, head, parts);

	json_auto_t *records = read_records(frame);
	return json_incref(json_array_get(records, 0));
}

static void
adopt_processes(json_t *table)
{
	json_t *row;
	size_t i;

	while (!TAILQ_EMPTY(&processes))
		process_forget(TAILQ_FIRST(&processes));
	json_array_foreach (table, i, row) {
		struct control_message *m = control_message("process");

		control_put(m, "role", json_get_string(row, "role"));
		control_put(m, "name", json_get_string(row, "name"));
		control_put(m, "state", json_get_string(row, "state"));
		control_put_number(
		    m, "instance", json_get_integer(row, "instance"));
		control_put_number(m, "pid", 1);
		process_note(m);
		control_message_free(m);
	}
}

static int
before_commit(void *arg)
{
	const enum fault *fault = arg;

	require(!committed, "a crash could fall between two commits");
	committed = true;
	if (*fault == FAULT_DEATH)
		raise(SIGKILL);
	return *fault == FAULT_REFUSAL;
}

static json_t *
carry_out(json_t *order, int64_t *place)
{
	enum fault fault = (enum fault)json_get_integer(order, "fault");
	json_t *wanted = json_object_get(order, "batches");
	size_t count = json_array_size(wanted);
	struct batch **batches = xcalloc(count, sizeof(*batches));
	json_auto_t *hints = json_array();
	json_auto_t *answers = json_array();
	error_auto err = { 0 };

	if (json_object_get(order, "processes") != NULL)
		adopt_processes(json_object_get(order, "processes"));
	for (size_t i = 0; i < count; i++)
		batches[i] = batch_of(json_array_get(wanted, i));
	synced = committed = false;
	sqlite3_commit_hook(sql_connection(), before_commit, &fault);

	int result = batches_commit(
	    batches, count, json_get_integer(order, "now"), false, hints, &err);
	sqlite3_commit_hook(sql_connection(), NULL, NULL);
	if (fault == FAULT_DEATH)
		raise(SIGKILL);
	for (size_t i = 0; i < count; i++) {
		if (result == 0)
			json_array_append_new(
			    answers, read_records(batches[i]->answer));
		batch_free(batches[i]);
	}
	free(batches);
	if (result < 0)
		return json_object();
	return json_pack("{s:O,s:o,s:b}", "answers", answers, "feed",
	    read_feed(place), "synced", synced);
}

static void __attribute__((noreturn)) serve(FILE *link, int boot)
{
	error_auto err = { 0 };

	server = (struct server){ .boot = xasprintf("boot%d", boot),
		.data_dir = "/var/lib/muster" };
	require(storage_open(false, &err) == 0, "the journal does not open: %s",
	    err.msg);
	events_init();
	for (int64_t place = events_feed_end();;) {
		json_auto_t *order = receive_line(link);

		if (order == NULL)
			_exit(0);

		json_auto_t *outcome = carry_out(order, &place);
		send_line(link, outcome);
	}
}

/* The database is in the working directory. */
static void
journal_start(int boot)
{
	int ends[2];

	require(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 &&
		(journal_pid = fork()) >= 0,
	    "cannot start the journal: %m");
	close(ends[journal_pid == 0]);
	journal_link = fdopen(ends[journal_pid != 0], "r");
	if (journal_pid == 0)
		serve(journal_link, boot);
}

static void
journal_kill(void)
{
	int status;

	kill(journal_pid, SIGKILL);
	waitpid(journal_pid, &status, 0);
	fclose(journal_link);
	require(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL,
	    "the journal ended by itself");
}

/* Without a table, the last one stands. Gives NULL after FAULT_DEATH. */
static json_t *
journal_run(json_t *batches, json_t *table, enum fault fault)
{
	static json_int_t now = 1000000;
	json_auto_t *order = json_pack("{s:i,s:I,s:O*,s:O}", "fault", fault,
	    "now", now++, "processes", table, "batches", batches);

	send_line(journal_link, order);

	json_t *outcome = receive_line(journal_link);
	require((outcome == NULL) == (fault == FAULT_DEATH),
	    "the journal died on %s", shown(batches));
	return outcome;
}

#endif
