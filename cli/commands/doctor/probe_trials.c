/* The self-test's trials of traces and probes. Their workloads are in probe_workloads_windows.c. */
#include "cli/commands/doctor/trial.h"

#define RECORD_ITEMS                                                                                         \
    "record", "--sample", "off", "--max-calls", "1000", "-p",                                                \
        "self_test_item { parity=(char*)arg1, twice=(int)ret, stack }"
#define ITEMS_QUESTION                                                                                       \
    "SELECT count(*) || ' calls, ' || sum(fields->>'parity' = 'odd') || ' odd, ' || "                        \
    "sum(stack_id IN (SELECT stack_id FROM frames WHERE function = 'self_test_items')) || "                  \
    "' stacks; results sum to ' || sum(fields->>'twice') FROM calls"
#define ITEMS_ANSWER "1000 calls, 500 odd, 1000 stacks; results sum to 999000"

const Trial probe_trials[] = {
    {.name = "traces",
     .need = NEEDS_NOTHING,
     .file_name = "known.folded",
     .file_text = "main;load 3\nmain;draw 5\n",
     .words = {"import", "known.folded"},
     .question = "SELECT 'the hottest function is ' || function FROM samples GROUP BY function "
                 "ORDER BY sum(weight_ns) DESC",
     .answer = "the hottest function is draw"},
    {.name = "probes",
     .need = NEEDS_WINDOWS,
     .words = {RECORD_ITEMS},
     .workload = "items",
     .question = ITEMS_QUESTION,
     .answer = ITEMS_ANSWER},
    {.name = "attaching",
     .need = NEEDS_WINDOWS,
     .words = {RECORD_ITEMS},
     .workload = "items",
     .attaches = true,
     .question = ITEMS_QUESTION,
     .answer = ITEMS_ANSWER},
    {.name = "who waits for whom",
     .need = NEEDS_WINDOWS,
     .words = {"record", "--sample", "off", "--locks"},
     .workload = "each_lock",
     .is_sampled = true,
     .question =
         "SELECT count(DISTINCT object) || ' objects with their releaser, and ' || "
         "(SELECT count(*) FROM waits WHERE object LIKE 'thread %' AND waker_tid) || ' join' FROM waits "
         "WHERE waker_stack_id IN (SELECT stack_id FROM frames WHERE function = 'self_test_release')",
     .answer = "7 objects with their releaser, and 1 join"},
    {.name = "who holds a lock",
     .need = NEEDS_WINDOWS,
     .words = {"record", "--sample", "off", "--locks"},
     .workload = "lock_ring",
     .is_sampled = true,
     .question = "SELECT count(DISTINCT holder_thread_id) || ' holders in a deadlock' FROM t_wait WHERE "
                 "unfinished AND holder_thread_id != thread_id",
     .answer = "3 holders in a deadlock"},
    /* Every Windows has this program, and Microsoft builds it with Control Flow Guard. */
    {.name = "CFG",
     .need = NEEDS_WINDOWS,
     .words = {"record", "--sample", "off", "-p",
               "kernelbase!SetEnvironmentVariableW { name=(wchar_t*)arg0, value=(wchar_t*)arg1 }", "--",
               "cmd.exe", "/d", "/c", "for /l %i in (1,1,20) do @set SONDE_TURN=%i"},
     .question = "SELECT 'cmd.exe set a variable to ' || count(DISTINCT fields->>'value') || ' values' "
                 "FROM calls WHERE fields->>'name' = 'SONDE_TURN' AND outcome = 'returned'",
     .answer = "cmd.exe set a variable to 20 values",
     .protection = "cfg"},
    {.name = "shadow stacks",
     .need = NEEDS_WINDOWS,
     .words = {RECORD_ITEMS, "--children"},
     .workload = "shadow_stacks",
     .question = ITEMS_QUESTION,
     .answer = ITEMS_ANSWER,
     .protection = "shadow_stacks"},
    {.name = "ordinary rights",
     .need = NEEDS_ELEVATION,
     .words = {"record", "--sample", "off", "-p", "self_test_is_administrator { answer=(int)ret }"},
     .workload = "rights",
     .question =
         "SELECT 'the program is ' || iif(fields->>'answer', 'an', 'no') || ' administrator' FROM calls",
     .answer = "the program is no administrator"},
    {0}};
