#include "base/exit_code.h"

#include <stddef.h>

#define FIND_THE_DLL "Put the DLLs that it needs beside it, or their folder on PATH."
#define MATCH_THE_DLL "Check that the DLLs beside it and on PATH are the 64-bit ones that it was built with."
#define ASK_THE_LOG "Windows' Event Viewer says more, under Windows Logs, Application."

typedef struct {
    uint32_t code;
    const char *meaning, *start_advice;
} Status;

/* The codes are NTSTATUS values, from ntstatus.h. */
static const Status statuses[] = {
    {0xC0000135, "a DLL was not found", FIND_THE_DLL},
    {0xC0000138, "a DLL lacks a function", MATCH_THE_DLL},
    {0xC0000139, "a DLL lacks a function", MATCH_THE_DLL},
    {0xC000007B, "a DLL is damaged, or for another processor", MATCH_THE_DLL},
    {0xC000012F, "a DLL is damaged", MATCH_THE_DLL},
    {0xC0000020, "a DLL is empty or damaged", MATCH_THE_DLL},
    {0xC0000142, "a DLL failed to initialise", "Run it without Sonde, to see whether it starts then."},
    {0xC0000022, "access was denied", "Check that you may read and run the program and its DLLs."},
    {0xC0000428, "the signature of a DLL was refused", ASK_THE_LOG},
    {0xC0150002, "its side-by-side configuration is wrong", ASK_THE_LOG},
    {0x80000003, "breakpoint", NULL},
    {0xC0000005, "access violation", NULL},
    {0xC0000008, "invalid handle", NULL},
    {0xC0000017, "out of memory", NULL},
    {0xC000001D, "illegal instruction", NULL},
    {0xC0000094, "division by zero", NULL},
    {0xC00000FD, "stack overflow", NULL},
    {0xC000013A, "ended by Ctrl+C", NULL},
    {0xC0000374, "heap corruption", NULL},
    {0xC0000409, "abort, or a failed security check", NULL},
    {0xE0434352, "uncaught .NET exception", NULL},
    {0xE06D7363, "uncaught C++ exception", NULL},
    {0},
};

static const Status *find_status(uint32_t code) {
    const Status *status = statuses;
    while (status->code && status->code != code) {
        status++;
    }
    return status;
}

const char *exit_code_meaning(uint32_t code) {
    return find_status(code)->meaning;
}

const char *exit_code_start_advice(uint32_t code) {
    return find_status(code)->start_advice;
}
