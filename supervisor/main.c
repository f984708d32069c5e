/* musterd: starts, confines, watches and replaces the other processes. */
#include <fcntl.h>
#include <signal.h>
#include <sodium.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/clock.h"
#include "common/datadir.h"
#include "common/id.h"
#include "common/log.h"
#include "common/loop.h"
#include "common/memory.h"
#include "supervisor/account.h"
#include "supervisor/cgroup.h"
#include "supervisor/config.h"
#include "supervisor/daemons.h"
#include "supervisor/handoff.h"
#include "supervisor/lan.h"
#include "supervisor/launch.h"
#include "supervisor/listeners.h"
#include "supervisor/logfile.h"
#include "supervisor/operations.h"
#include "supervisor/prices.h"
#include "supervisor/programs.h"
#include "supervisor/rehearsal.h"
#include "supervisor/requests.h"
#include "supervisor/server.h"
#include "supervisor/state.h"
#include "supervisor/systemd.h"
#include "supervisor/tokens.h"
#include "supervisor/watchdog.h"
#include "supervisor/webhook.h"

#define DESCRIPTORS_WANTED 65536

static void
on_signal(evutil_socket_t sig, short what, void *arg)
{
	if (sig == SIGHUP)
		operation_reload();
	else
		server_shut_down();
}

static void
handle_signals(void)
{
	static const int handled[] = { SIGTERM, SIGINT, SIGHUP };
	static struct event *events[nitems(handled)];
	sigset_t none;

	for (size_t i = 0; i < nitems(handled); i++) {
		events[i] = evsignal_new(loop, handled[i], on_signal, NULL);
		evsignal_add(events[i], NULL);
	}
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

static void
prepare_process(void)
{
	struct rlimit files;
	int fd;

	/* A closed 0, 1 or 2 would be taken by a file, and then written to. */
	while ((fd = open("/dev/null", O_RDWR)) >= 0 && fd <= STDERR_FILENO)
		continue;
	fd_closep(&fd);
	umask(022);
	memory_forbid_dumps();
	if (getrlimit(RLIMIT_NOFILE, &files) == 0 &&
	    files.rlim_cur < DESCRIPTORS_WANTED) {
		files.rlim_cur = files.rlim_max < DESCRIPTORS_WANTED ?
		    files.rlim_max :
		    DESCRIPTORS_WANTED;
		setrlimit(RLIMIT_NOFILE, &files);
	}
	if (sodium_init() < 0)
		fatal("libsodium cannot start");
}

static void
start_cold(void)
{
	char_auto *data_dir = datadir_choose(options.data_dir);
	error_auto err = { 0 };

	if ((options.rehearse && rehearsal_begin(&err) < 0) ||
	    config_read(&config, data_dir, &err) < 0 ||
	    prices_read(data_dir, &err) < 0)
		fatal("%s", err.msg);
	log_init("musterd", config.verbose);
	if (account_choose(&err) < 0 || state_open(data_dir, &err) < 0 ||
	    logfile_open(&err) < 0 || programs_open(&err) < 0 ||
	    launch_init(&err) < 0 || listeners_open(&err) < 0 ||
	    tokens_load(&err) < 0 || state_share(&err) < 0 ||
	    lan_review(&err) < 0 || webhook_review(&err) < 0 ||
	    cgroups_init(&err) < 0)
		fatal("%s", err.msg);
	boot = (struct boot){ random_hex(16), random_hex(32), now_ms(), 0 };
	server_init(PHASE_STARTING);
	daemons_start(options.rehearse ? rehearsal_continue : server_announce);
}

/* Turns are running, so what can be lived with is only logged. */
static void
take_over(struct control_message *request)
{
	error_auto err = { 0 };

	if (account_choose(&err) < 0 || launch_init(&err) < 0)
		fatal("%s", err.msg);
	if (logfile_open(&err) < 0 || state_share(&err) < 0 ||
	    cgroups_init(&err) < 0)
		log_info("%s", err.msg);
	if (programs_open(&err) < 0)
		log_info("%s; keeping the programs that were running", err.msg);
	server_init(PHASE_SERVING);
	daemons_start(NULL);
	operation_finish_upgrade_take(request);
}

int
main(int argc, char **argv)
{
	log_init("musterd", false);
	config_parse_flags(argc, argv);
	prepare_process();
	loop_init();
	processes_init(&request_handlers);
	handle_signals();

	struct control_message *upgrade = handoff_receive();
	if (upgrade != NULL)
		take_over(upgrade);
	else
		start_cold();
	watchdog_start();
	systemd_feed_watchdog();
	loop_run();

	int status = server_end();
	return options.rehearse ? rehearsal_end() : status;
}
