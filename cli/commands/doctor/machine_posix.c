#include "cli/commands/doctor/doctor.h"

void check_machine(Checkup *checkup) {
    checkup_add(checkup, "recording", CHECK_ABSENT,
                "this is Sonde for Linux, which reads traces and .etl files",
                "record with sonde.exe on Windows, and run `sonde doctor` there.");
}

bool machine_has(Need need, const char *folder, Error *why) {
    (void)folder;
    return need == NEEDS_NOTHING || error_set(why, "it takes sonde.exe, on Windows.");
}
