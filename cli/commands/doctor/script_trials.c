/* The self-test's trials of scripts. */
#include "cli/commands/doctor/trial.h"

#define SUM_QUESTION "SELECT sum(count) || ' calls; their arguments sum to ' || sum(sum) FROM aggregates"
#define SUM_ANSWER "1000 calls; their arguments sum to 499500"

const Trial script_trials[] = {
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
    {0}};
