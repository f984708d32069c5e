/* muster-journald: keeps every record, and decides who runs what and when. */
#include "common/child.h"
#include "common/datadir.h"
#include "common/log.h"
#include "journald/commit.h"
#include "journald/events.h"
#include "journald/peers.h"
#include "journald/prices.h"
#include "journald/scheduler.h"
#include "journald/server.h"
#include "journald/storage.h"

/* Nobody is admitted until the records agree with the supervisor's table. */
static void
processes_listed(struct control_message *m)
{
	error_auto err = { 0 };

	commit_submit_take(batch_own_take("recover.start", NULL));
	if (commit_now(&err) < 0)
		fatal("cannot write the journal: %s", err.msg);
	server.recovered = true;
	peers_listen();
	child_ready();
}

int
main(void)
{
	static const struct child_verb verbs[] = {
		{ "process", scheduler_process_changed },
		{ "exited", scheduler_process_exited },
		{ "listed", processes_listed },
		{ "closing", scheduler_close },
		{ "crowded", scheduler_free_toolbox },
		{ "prices", prices_receive },
		{ 0 },
	};
	error_auto err = { 0 };

	child_init(verbs);
	server = (struct server){
		.boot = child_get("boot"),
		.data_dir = child_get("data_dir"),
		.pid = child_number("server_pid"),
		.started_at = child_number("started_at"),
		.sandbox = settings.sandbox,
		.rehearsal = child_number("rehearsal"),
	};
	if ((server.rehearsal ? storage_rehearse(&err) :
				storage_open(child_number("cold"), &err)) < 0)
		fatal("cannot use %s/journal/" DATADIR_DATABASE ": %s",
		    server.data_dir, err.msg);
	server.file = storage_identity();
	events_init();
	commit_init();
	scheduler_init();

	int status = child_run();
	storage_close();
	return status;
}
