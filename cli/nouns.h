/* Each is defined in the file of its name. */
#ifndef CLI_NOUNS_H
#define CLI_NOUNS_H

#include "cli/command.h"

extern const struct noun agent_noun;
extern const struct noun approval_noun;
extern const struct noun audit_noun;
extern const struct noun backup_noun;
extern const struct noun chat_noun;
extern const struct noun conversation_noun;
extern const struct noun credential_noun;
extern const struct noun daemon_noun;
extern const struct noun device_noun;
extern const struct noun relay_noun;
extern const struct noun doctor_noun;
extern const struct noun engine_noun;
extern const struct noun file_noun; /* in files.c */
extern const struct noun import_noun;
extern const struct noun logs_noun;
extern const struct noun memory_noun;
extern const struct noun mcp_noun;
extern const struct noun channel_noun;
extern const struct noun model_noun;
extern const struct noun project_noun;
extern const struct noun provider_noun;
extern const struct noun queue_noun;
extern const struct noun restore_noun; /* in backup.c */
extern const struct noun schedule_noun;
extern const struct noun team_noun;
extern const struct noun status_noun;
extern const struct noun subagent_noun;
extern const struct noun preview_noun;
extern const struct noun terminal_noun; /* in terminals.c */
extern const struct noun token_noun;
extern const struct noun top_noun;
extern const struct noun console_noun;
extern const struct noun upgrade_noun;
extern const struct noun usage_noun;

#endif
