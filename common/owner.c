#include <grp.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/owner.h"

int
owner_become(int fd, struct error *err)
{
	struct stat st;

	if (geteuid() != 0)
		return 0;
	if (fstat(fd, &st) < 0)
		return fail(err, ERR_SYSTEM, "cannot find the owner: %m");
	if (st.st_uid != 0 &&
	    (setgroups(0, NULL) < 0 ||
		setresgid(st.st_gid, st.st_gid, st.st_gid) < 0 ||
		setresuid(st.st_uid, st.st_uid, st.st_uid) < 0))
		return fail(
		    err, ERR_SYSTEM, "cannot become user %u: %m", st.st_uid);
	return 0;
}
