/* What the checks and the self-test share. */
#include "base/file.h"
#include "base/path.h"
#include "base/system.h"
#include "cli/commands/doctor/doctor.h"

void checkup_add(Checkup *checkup, const char *name, CheckResult result, const char *detail,
                 const char *advice) {
    static const char *const words[] = {"ok", "limited", "problem", "pass", "fail", "not on this machine"};
    table_text(checkup->table, name);
    table_text(checkup->table, words[result]);
    table_text(checkup->table, detail);
    table_text(checkup->table, advice);
    /* Below the table, where nothing is cut to fit. */
    if (advice) {
        table_warn(checkup->table, "%s: %s", name, advice);
    }
    checkup->failed |= result == CHECK_PROBLEM || result == CHECK_FAIL;
}

const char *make_trial_folder(Arena *arena, Error *error) {
    const char *name =
        arena_printf(arena, "sonde-doctor-%u-%llx", system_process_id(), (unsigned long long)system_now_ns());
    const char *folder = path_join(arena, str_from(system_temporary_folder(arena)), str_from(name));
#ifdef _WIN32
    bool created = folder_create_private(folder, error);
#else
    bool created = folder_create(folder, error);
#endif
    return created ? folder : NULL;
}
