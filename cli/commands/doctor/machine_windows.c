/* What this Windows machine lets Sonde do. */
#include "base/file.h"
#include "base/path.h"
#include "base/system.h"
#include "base/units.h"
#include "cli/commands/doctor/doctor.h"
#include "injector/process/processes.h"
#include "probes/shared/protocol.h"
#include "sampling/kernel/control.h"
#include "sampling/kernel/session_guard.h"
#include "sampling/kernel/timer_trial.h"
#include "sampling/process/native.h"
#include "trace/store/counter_aliases.h"

static void check_files(Checkup *checkup) {
    static const char *const needed[] = {AGENT_FILE_NAME, "libtcc.dll"};
    Str folder = path_folder(str_from(system_program_path(checkup->arena)));
    for (size_t i = 0; i < COUNT_OF(needed); i++) {
        if (!file_exists(path_join(checkup->arena, folder, str_from(needed[i])))) {
            checkup_add(checkup, "files", CHECK_PROBLEM,
                        arena_printf(checkup->arena, "%s is missing", needed[i]),
                        "unpack the whole zip again, and check that security software has not removed it.");
            return;
        }
    }
    checkup_add(checkup, "files", CHECK_OK, arena_printf(checkup->arena, "all in %.*s", STR_ARG(folder)),
                NULL);
}

static void check_rights(Checkup *checkup, const EtwApi *api) {
    if (api->enable_profile_privilege() == ERROR_SUCCESS) {
        checkup_add(checkup, "rights", CHECK_OK, "may profile the whole machine", NULL);
    } else {
        checkup_add(
            checkup, "rights", CHECK_LIMITED, "may probe and sample this user's own programs",
            "for kernel sampling, I/O and counters, use a prompt started with \"Run as administrator\".");
    }
}

static void check_leftovers(Checkup *checkup, const EtwApi *api) {
    const char *name = "kernel logger";
    HANDLE claim = NULL;
    if (!etw_is_running(api)) {
        checkup_add(checkup, name, CHECK_OK, "none of Sonde's is seen running", NULL);
    } else if (!etw_claim(api, &claim, NULL)) {
        checkup_add(checkup, name, CHECK_LIMITED, "another Sonde recording is using it",
                    "until that ends, new recordings sample from user mode.");
    } else {
        checkup_add(checkup, name, CHECK_PROBLEM, "a killed recording has left its session running",
                    "the next elevated `sonde record` stops it, as does: logman stop Sonde -ets");
    }
    native_close(claim);
}

/* A session that is running already is proof enough, and is left alone. */
static bool kernel_session_is_granted(const char *folder, Error *why) {
    const EtwApi *api = etw_api();
    HANDLE claim = NULL;
    if (!etw_may_sample(api, why)) {
        return false;
    }
    if (etw_is_running(api) || !etw_claim(api, &claim, NULL)) {
        return true;
    }
    Arena arena = {0};
    Guard *guard = session_guard_start(claim, why);
    bool granted = guard && etw_try_timer(api, file_absolute_path(&arena, folder), guard_notes(guard), why);
    guard_stop(guard);
    arena_free(&arena);
    CloseHandle(claim);
    return granted;
}

static void check_kernel_sampling(Checkup *checkup, const EtwApi *api) {
    Error why = {0};
    EtwInterval timer = {ETW_TIMER_SOURCE, 0};
    const char *folder = make_trial_folder(checkup->arena, &why);
    if (folder && kernel_session_is_granted(folder, &why) && etw_interval_get(api, &timer, &why)) {
        checkup_add(
            checkup, "ETW", CHECK_OK,
            arena_printf(checkup->arena,
                         "a kernel session starts and gives samples; the machine's timer is at %s",
                         format_duration(timer.interval * (NS_PER_SECOND / ETW_TIMER_UNITS_PER_SECOND)).text),
            NULL);
    } else {
        checkup_add(checkup, "ETW", CHECK_LIMITED, "no kernel session: recordings use --sample user",
                    why.message);
    }
    if (folder) {
        folder_remove(folder);
    }
}

static void check_counters(Checkup *checkup, const EtwApi *api) {
    Error why = {0};
    ProfileSources sources;
    if (!etw_list_sources(api, checkup->arena, &sources, &why)) {
        checkup_add(checkup, "counters", CHECK_ABSENT, "no hardware counters: --pmc has no effect",
                    why.message);
        return;
    }
    checkup_add(
        checkup, "counters", CHECK_OK,
        arena_printf(checkup->arena, "%zu sources, %u at a time", sources.count, sources.free_counters),
        NULL);
    Table *table = table_section(checkup->table, "sources");
    table_title(table, "This CPU's sources, for --pmc.");
    table_column(table, "id", "Id", COLUMN_PLAIN);
    table_column(table, "name", "Name", COLUMN_PLAIN);
    table_column(table, "alias", "Alias", COLUMN_PLAIN);
    table_column(table, "min_interval", "Least interval", COLUMN_COUNT);
    table_column(table, "max_interval", "Most", COLUMN_COUNT);
    for (const ProfileSource *source = sources.items; source < sources.items + sources.count; source++) {
        table_integer(table, source->id);
        table_text(table, source->name);
        table_text(table, counter_alias(counter_kind(str_from(source->name))));
        table_integer(table, source->least_interval);
        table_integer(table, source->most_interval);
    }
}

static bool counts_cache_misses(Error *why) {
    Arena arena = {0};
    ProfileSources sources;
    EtwCounters counters = {.items = {{.name = counter_alias(COUNTER_LLC_MISSES)}}, .count = 1};
    bool counts =
        etw_list_sources(etw_api(), &arena, &sources, why) && etw_counters_resolve(&sources, &counters, why);
    arena_free(&arena);
    return counts;
}

bool machine_has(Need need, const char *folder, Error *why) {
    if (need == NEEDS_ELEVATION) {
        return process_own_rights() == RIGHTS_ELEVATED ||
               error_set(why, "it takes an elevated prompt, of an account that also has ordinary rights.");
    }
    return (need < NEEDS_KERNEL || kernel_session_is_granted(folder, why)) &&
           (need < NEEDS_COUNTERS || counts_cache_misses(why));
}

void check_machine(Checkup *checkup) {
    const EtwApi *api = etw_api();
    check_files(checkup);
    check_rights(checkup, api);
    check_leftovers(checkup, api);
    check_kernel_sampling(checkup, api);
    check_counters(checkup, api);
}
