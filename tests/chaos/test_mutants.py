"""The checker names each promise that a deliberately broken server breaks."""
import collections

import pytest

from support import variant

from . import chat_checks, checker, trial

Mutant = collections.namedtuple("Mutant", "promises fault path old new")

AT_RECOVERY = "\tif (cold)\n\t\tbegin_boot(req);\n"


def at_recovery(promises, sql):
    return Mutant(promises, "kill journald", "journald/recovery.c",
                  AT_RECOVERY, f'{AT_RECOVERY}\tsql_run("{sql}", "");\n')


MUTANTS = {
    "recovery rewrites frames": at_recovery(
        "stored", "UPDATE event SET body = replace(body, 'says', 'said')"),
    "recovery loses a frame": at_recovery(
        "sequences", "DELETE FROM event WHERE seq = 2"),
    "resume repeats a frame": Mutant(
        "delivery", "socket drop", "journald/history.c",
        "since >= 0 ? since :", "since >= 0 ? since - 1 :"),
    "a retried id is refused": Mutant(
        "refusals", "socket drop", "journald/turns.c",
        "if (turn != 0)\n\t\treturn reply_turn(req, c.key, turn);", ""),
    "a cancel writes two terminals": Mutant(
        "terminals", "cancel", "journald/turns.c",
        "\tkeep_cut_reply(conversation, turn);",
        "\twrite_terminal(req, conversation, turn, outcome, reason);"),
    "a dead agentd keeps its leases": Mutant(
        "leases progress terminals", "kill agentd", "journald/recovery.c",
        "leases_orphan(req, instance, reason);", ""),
    "a cut reply is not voided": Mutant(
        "text", "kill agentd", "agentd/model.c",
        "if (order->cut)", "if (false)"),
    "a new toolbox runs the call again": Mutant(
        "once", "kill toolbox", "agentd/turn/calls.c",
        "if (toolbox == a->toolbox)", "if (toolbox != 0)"),
    "a cancel leaves calls open": Mutant(
        "results", "cancel", "journald/calls.c",
        "context_append_take(conversation,\n\t\t    result_entry_take(",
        "json_decref(result_entry_take("),
    "a lost call is reported as a success": Mutant(
        "truth", "kill toolbox", "agentd/turn/calls.c",
        '(why)), "isError", true', '(why)), "isError", false'),
    "live output is sent twice": Mutant(
        "output", "SIGHUP", "agentd/attachment.c",
        "a->output += (json_int_t)text->size;",
        "a->output += (json_int_t)text->size;\n"
        "outbox_add_output(a->outbox, text->data, text->size, a->output);"),
    "a report that was returned is also queued": Mutant(
        "reports", "SIGHUP", "journald/children/report.c",
        "call_result_of(req, key)))\n\t\treturn;",
        "call_result_of(req, key)))\n{}"),
    "a handover ends the toolbox": Mutant(
        "survival", "agent restart", "journald/grants.c",
        "SELECT grants != ?", "SELECT 1 OR grants != ?"),
    "a restart cuts model calls": Mutant(
        "repeats", "agent restart", "agentd/turn.c",
        "(t->model == NULL || now)", "true"),
    "a restart closes streaming sockets": Mutant(
        "streams", "daemon restart", "api/chat.c",
        "follower_count(c->follower) == 0)", "true)"),
    "an upgrade changes nothing": Mutant(
        "upgrades", "upgrade", "supervisor/operations.c",
        "else if (programs_fingerprint() != rehearsed)",
        "else if (true)\nfinish(NULL);\nelse if (false)"),
    "one death fails a turn": Mutant(
        "endings", "kill agentd", "journald/leases.c",
        '"bb", DEATHS_ALONE,', '"bb", 1,'),
    "no turn completes": Mutant(
        "completion endings", "SIGHUP", "journald/steps.c",
        "OUTCOME_COMPLETED", "OUTCOME_CANCELLED"),
    "a restart crashes the old agentd": Mutant(
        "crashes", "agent restart", "agentd/main.c",
        "draining = true;", "exit(1);"),
    "a port closes with its daemon": Mutant(
        "ports", "kill channeld", "supervisor/requests.c",
        "\t\tdaemons_exited(p, reason);",
        "{ extern int listeners[], shutdown(int, int);\n"
        "shutdown(listeners[p->role], 0); daemons_exited(p, reason); }"),
    "a toolbox never ends": Mutant(
        "processes", "SIGHUP", "toolbox/main.c",
        "on_idle(void *arg)\n{", "on_idle(void *arg)\n{ return;"),
    "the supervisor keeps its pidfds": Mutant(
        "descriptors", "kill agentd", "supervisor/process.c",
        "fd_closep(&p->pidfd);", ""),
    "a message that comes again is new": Mutant(
        "answers order", "redelivery", "journald/channels/arrivals.c",
        '"INSERT OR IGNORE INTO arrival',
        '"INSERT OR REPLACE INTO arrival'),
    "a send in doubt is not marked": Mutant(
        "marks", "platform cut", "journald/channels/dispatch.c",
        'why, json_get_bool(p, "doubt"),', "why, false,"),
    "a failed turn is not told": Mutant(
        "failures", "redelivery", "journald/channels/replies.c",
        'outbox_notice(req, chat, "The turn failed: %s", reason);', "{}"),
    "retry_after is ignored": Mutant(
        "platforms", "platform 429", "channeld/channels/telegram.c",
        "seconds * 1000 :", "1 :"),
    "an address is logged with its token": Mutant(
        "tokens", "redelivery", "egressd/platform.c",
        "\tif (!in_path)\n",
        "{ void log_info(const char *, ...); log_info(\"%s\", t->url); }\n"
        "\tif (!in_path)\n"),
}

# Only some faults of these kinds come at a moment that shows the defect.
FAULTS = collections.defaultdict(
    lambda: 3, {"cancel": 12, "socket drop": 40, "kill toolbox": 6,
                "agent restart": 12, "daemon restart": 16,
                "redelivery": 8, "platform cut": 4, "platform 429": 4})
ROUNDS = 4


@pytest.mark.parametrize("name", MUTANTS)
def test_the_broken_promise_is_named(name):
    mutant = MUTANTS[name]
    build = variant.build({mutant.path: [(mutant.old, mutant.new)]})
    unnamed = set(mutant.promises.split())
    chats = unnamed <= {promise.__name__ for promise in chat_checks.PROMISES}
    # Impatience can only add violations, and none is ruled out here. But a
    # chat's checks would take a reply that is late for one that is lost.
    work = (dict(clients=1, people=2) if chats
            else dict(clients=8, people=0, patience=2))
    for seed in range(ROUNDS):
        verdict = trial.run(trial.Trial(
            seed, [mutant.fault] * FAULTS[mutant.fault], rate=20, build=build,
            agents=2, leads=int("reports" in unnamed), toolbox_idle_seconds=1,
            **work))
        unnamed -= {violation.promise for violation in verdict.violations}
        if not unnamed:
            return
    pytest.fail(f"{unnamed} went unnamed; the last run gave {verdict}")


def test_every_check_has_a_mutant():
    named = {promise for mutant in MUTANTS.values()
             for promise in mutant.promises.split()}
    assert {promise.__name__ for promise in checker.PROMISES} <= named
