/*
 * Where a workspace keeps the files that shape its agents. The supervisor
 * stamps them, and a toolbox reads them, by these same tables.
 */
#ifndef COMMON_PLACES_H
#define COMMON_PLACES_H

#include <stdbool.h>

#define PLACE_ENTRIES_MAX 1024

/* Of a survey's JSON. */
#define SURVEY_MAX ((size_t)2560 * 1024)

/* Folders of skills that an agent's configuration names. */
#define SKILL_FOLDERS_MAX 16

/* How the name of a toolbox starts that surveys, and has no conversation. */
#define SURVEY_OWNER "survey"

/* The "part" of each toolbox that is offered to a visit. */
#define VISIT_PART "survey"

enum {
	PLACE_DESCRIBED = 1, /* its front matter names and describes it */
	PLACE_WHOLE = 2,     /* the survey keeps its text and its fields */
	PLACE_TYPE = 4,	     /* it defines a type of sub-agent */
};

/* FOLDER/ENTRY/FILE. Arrays end with a zeroed row; earlier rows hide later. */
struct place {
	const char *kind;
	unsigned flags;
	const char *folder;
	const char *entry; /* a glob; or NULL, and then there is no folder */
	const char *file;  /* NULL if the entry is the file */
};

extern const struct place workspace_places[], skill_folder_places[],
    definition_folder_places[];

struct walk {
	/* Like openat, in the directory that is walked. */
	int (*open)(const char *path, int flags, void *arg);

	/*
	 * For each file in order, with an O_PATH descriptor that is borrowed.
	 * Or with -1 and errno, for what is there but cannot be reached:
	 * ENOLINK is a link that leads nowhere, and E2BIG a folder with too
	 * many entries.
	 */
	void (*visit)(
	    const struct place *, const char *path, int fd, void *arg);
	void *arg;
};

void places_walk(const struct place *, const struct walk *);

#endif
