/* ordinary_rights.h: a token for starting a program without the administrator's rights of an elevated prompt.
 *
 * It is a restricted copy of Sonde's own, which takes no privilege to use and lets the program inherit the
 * console, streams and environment. The desktop's own token (desktop_user.h) cannot do that, so it
 * is used only when it is another account's. */
#ifndef INJECTOR_PROCESS_ORDINARY_RIGHTS_H
#define INJECTOR_PROCESS_ORDINARY_RIGHTS_H

#include <windows.h>

/* NULL on failure, with the last error set. */
HANDLE ordinary_token(void);

#endif
