/* ordinary_rights.h: a token for starting a program without the administrator's rights of an elevated prompt.
 *
 * It is a restricted copy of Sonde's own, which takes no privilege to use and lets the program inherit the
 * console, streams and environment. The desktop's own token would need the Secondary Logon service, which
 * starts a program on a new console and cuts its command line at 1,024 characters. */
#ifndef INJECTOR_PROCESS_ORDINARY_RIGHTS_H
#define INJECTOR_PROCESS_ORDINARY_RIGHTS_H

#include <windows.h>

/* NULL on failure, with the last error set. */
HANDLE ordinary_token(void);

#endif
