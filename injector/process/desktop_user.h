/* desktop_user.h: starting a program as the user at the desktop, when Sonde's prompt was elevated as another
 * account: by typing an administrator's password, or by Windows 11's administrator protection. */
#ifndef INJECTOR_PROCESS_DESKTOP_USER_H
#define INJECTOR_PROCESS_DESKTOP_USER_H

#include <stdbool.h>
#include <windows.h>

/* The token of the desktop's shell. NULL if that is of Sonde's own account, or there is no desktop. */
HANDLE desktop_token_of_other_account(void);
/* As CreateProcessW(), but the program gets its user's environment and a console of its own. It keeps only
 * those of the streams in `startup` that are files or pipes. The command line must not pass the limit. */
bool desktop_create_process(HANDLE token, const wchar_t *program, wchar_t *command_line, DWORD flags,
                            STARTUPINFOW *startup, PROCESS_INFORMATION *process);

enum { DESKTOP_LONGEST_COMMAND_LINE = 1023 };

#endif
