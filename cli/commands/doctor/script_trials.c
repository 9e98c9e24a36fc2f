/* The self-test's trials of scripts, and of the README's demo. The workloads of the bundled scripts are in
 * script_workloads_windows.c. */
#include "cli/commands/doctor/trial.h"

#define SUM_QUESTION "SELECT sum(count) || ' calls; their arguments sum to ' || sum(sum) FROM aggregates"
#define SUM_ANSWER "1000 calls; their arguments sum to 499500"

#define BUNDLED(script, ...)                                                                                 \
    .name = script " script", .need = NEEDS_WINDOWS,                                                         \
    .words = {"record", "--sample", "off", "-s", script, __VA_ARGS__}

const Trial script_trials[] = {
    {.name = "demo",
     .need = NEEDS_WINDOWS,
     .words = {"record", "--sample", "off", "-p",
               "ntdll!NtCreateFile { path=((OBJECT_ATTRIBUTES*)arg2)->ObjectName, stack }"},
     .example = "level_loader.exe",
     .question = "SELECT count(*) || ' opens of settings.ini by read_setting' FROM calls "
                 "WHERE fields->>'path' LIKE '%settings.ini' AND stack_id IN "
                 "(SELECT stack_id FROM frames WHERE function = 'read_setting')",
     .answer = "600 opens of settings.ini by read_setting"},
    {.name = "Lua scripts",
     .need = NEEDS_WINDOWS,
     .file_name = "sum.lua",
     .file_text =
         "on_enter(\"self_test_item\", function(call) sum(\"numbers\", call.arg0 & 0xFFFFFFFF) end)\n",
     .words = {"record", "--sample", "off", "-s", "sum.lua"},
     .workload = "items",
     .question = SUM_QUESTION,
     .answer = SUM_ANSWER},
    {.name = "C scripts",
     .need = NEEDS_WINDOWS,
     .file_name = "sum.c",
     .file_text = "ON_ENTER(\"self_test_item\") { sum(\"numbers\", (int)call->arg0); }\n",
     .words = {"record", "--sample", "off", "-s", "sum.c"},
     .workload = "items",
     .question = SUM_QUESTION,
     .answer = SUM_ANSWER},
    {BUNDLED("files", NULL), .workload = "files",
     .question = "SELECT printf('%d opens, %d bytes written, %d read', total(iif(name = 'opens', count, 0)), "
                 "total(iif(name = 'written_bytes', sum, 0)), total(iif(name = 'read_bytes', sum, 0))) "
                 "FROM aggregates WHERE key LIKE '%_\\known.bin' AND key NOT LIKE '(%'",
     .answer = "3 opens, 1000 bytes written, 1000 read"},
    {BUNDLED("allocations", NULL), .workload = "allocations",
     .question = "SELECT printf('%d bytes of heap and %d virtual are live', "
                 "total(iif(name = 'live_heap_bytes', sum, 0)), "
                 "total(iif(name = 'live_virtual_bytes', sum, 0))) FROM aggregates WHERE stack_id IN "
                 "(SELECT stack_id FROM frames WHERE function = 'self_test_allocations')",
     .answer = "500000 bytes of heap and 7340032 virtual are live"},
    {BUNDLED("locks", NULL), .workload = "locks",
     .question = "SELECT 'blocked: ' || group_concat(count || ' ' || key) FROM aggregates WHERE stack_id IN "
                 "(SELECT stack_id FROM frames WHERE function = 'self_test_contend')",
     .answer = "blocked: 1 critical section"},
    {BUNDLED("exceptions", NULL), .workload = "exceptions",
     .question = "SELECT sum(count) || ' of ' || key FROM aggregates WHERE stack_id IN "
                 "(SELECT stack_id FROM frames WHERE function = 'self_test_exceptions')",
     .answer = "3 of 0xe0001234"},
    {BUNDLED("registry", NULL), .workload = "registry",
     .question = "SELECT 'a value is missing from ' || "
                 "group_concat(DISTINCT iif(key LIKE 'HK%\\exefile\\%', 'exefile', key)) "
                 "FROM aggregates WHERE name = 'missing' AND key LIKE '%\\SondeAbsent'",
     .answer = "a value is missing from exefile"},
    {BUNDLED("libraries", NULL), .workload = "libraries",
     .question = "SELECT printf('%d delay load, %d failure', "
                 "total(iif(name = 'load_ns' AND key = 'version.dll', count, 0)), "
                 "total(iif(name = 'failures' AND key LIKE 'sonde-absent%', count, 0))) FROM aggregates",
     .answer = "1 delay load, 1 failure"},
    {BUNDLED("processes", NULL), .workload = "processes",
     .question = "SELECT count(*) || ' process started' FROM events "
                 "WHERE fields->>'command' LIKE '% --version' AND fields->>'pid' > 0",
     .answer = "1 process started"},
    {BUNDLED("sockets", NULL), .workload = "sockets",
     .question = "SELECT printf('%d bytes sent, %d received', total(iif(name = 'sent_bytes', sum, 0)), "
                 "total(iif(name = 'received_bytes', sum, 0))) FROM aggregates WHERE key LIKE '127.0.0.1:%'",
     .answer = "70 bytes sent, 70 received"},
    {BUNDLED("latency", "--set", "function=self_test_lookup"), .workload = "lookups",
     .question = "SELECT sum(count) || ' calls timed' FROM aggregates WHERE name = 'latency_ns'",
     .answer = "40 calls timed"},
    {BUNDLED("repeats", "--set", "function=self_test_lookup"), .workload = "lookups",
     .question = "SELECT printf('%d first calls, %d repeats', total(iif(key = 'first calls', count, 0)), "
                 "total(iif(key LIKE 'repeats%', count, 0))) FROM aggregates WHERE name = 'time_ns'",
     .answer = "4 first calls, 36 repeats"},
    {0}};
