#include <fcntl.h>
#include <stdlib.h>

#include "common/alloc.h"
#include "common/file.h"
#include "common/log.h"
#include "supervisor/config.h"
#include "supervisor/exposed.h"
#include "supervisor/server.h"
#include "supervisor/webhook.h"

#define PEM_MAX 49152 /* two fit one control message */

struct files {
	int64_t serial; /* 0 if there are none */
	char *certificate, *key;
};

static struct exposed *const listener = &exposed[EXPOSED_WEBHOOK];

/* A channeld that starts after a bad renewal still gets the proven files. */
static struct files proven, untried;

static bool
is_secure(void)
{
	return config.webhook_port >= 0 &&
	    (*config.webhook_certificate || *config.webhook_key);
}

static void
replace(struct files *old, struct files next)
{
	free(old->certificate);
	free(old->key);
	*old = next;
}

static char *
read_pem(const char *setting, const char *path, struct error *err)
{
	char *text = file_read(AT_FDCWD, path, PEM_MAX, NULL, err);

	if (text == NULL)
		fail(err, ERR_INVALID, "webhook.%s: %s", setting, err->msg);
	return text;
}

static int
read_files(struct error *err)
{
	static int64_t last_serial;
	const char *key_file = *config.webhook_key ? config.webhook_key :
						     config.webhook_certificate;

	if (*config.webhook_certificate == '\0')
		return fail(err, ERR_INVALID,
		    "webhook.key needs webhook.certificate beside it");

	char_auto *certificate = read_pem(
	    "certificate", config.webhook_certificate, err);
	char_auto *key = certificate ? read_pem("key", key_file, err) : NULL;
	if (key == NULL)
		return -1;
	replace(&untried,
	    (struct files){
		++last_serial, char_steal(&certificate), char_steal(&key) });
	return 0;
}

int
webhook_review(struct error *err)
{
	if (is_secure() && read_files(err) < 0) {
		exposed_set_trouble(listener, err->msg);
		return -1;
	}
	if (!is_secure()) {
		replace(&proven, (struct files){ 0 });
		replace(&untried, (struct files){ 0 });
	}
	return exposed_place(
	    listener, config.webhook_address, config.webhook_port, err);
}

static void
send_files(struct process *channeld, const struct files *f)
{
	struct control_message *m = exposed_message(listener);

	control_put_number(m, "tls", is_secure());
	control_put_number(m, "serial", f->serial);
	control_put(m, "certificate", f->certificate ?: "");
	control_put(m, "key", f->key ?: "");
	process_send_take(channeld, m);
}

void
webhook_tell(struct process *channeld)
{
	if (proven.serial != 0 || untried.serial == 0)
		send_files(channeld, &proven);
	if (untried.serial != 0)
		send_files(channeld, &untried);
}

void
webhook_certified(struct process *channeld, struct control_message *m)
{
	const char *error = control_get(m, "error");

	if (untried.serial == 0 ||
	    control_number(m, "serial") != untried.serial)
		return;
	if (*error == '\0') {
		replace(&proven, untried);
		untried = (struct files){ 0 };
		return;
	}

	char_auto *why = xasprintf("webhook.certificate and webhook.key: %s%s",
	    error, proven.serial ? "; the last good ones stay in use" : "");
	replace(&untried, (struct files){ 0 });
	exposed_set_trouble(listener, why);
	if (phase == PHASE_STARTING)
		server_abandon("the webhook listener", why);
	else
		log_info("%s", why);
}
