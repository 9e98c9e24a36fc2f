/* compile.h: a probe's captures and condition, for one function, as two blobs that hold no pointer. */
#ifndef PROBES_COMPILE_COMPILE_H
#define PROBES_COMPILE_COMPILE_H

#include "base/byte_reader.h"
#include "probes/compile/resolve.h"

typedef struct {
    ByteSpan program; /* a ProbeProgram (probes/run/evaluate.h), 8-aligned; empty with no capture and no
                         condition */
    ByteSpan layout;  /* for capture_format() (probes/run/format.h); empty if no value is captured */
    /* For a target that is one of many, what did not fit it, in one line for the user; else NULL. A capture
     * that does not fit is null, and a condition that does not fit keeps no call. For any
     * target, also a value that it names and the optimiser dropped. */
    const char *warning;
} CompiledProbe;

/* The results live in the arena. For a target that is one of many, what does not fit is a warning; for any
 * other it is an error, with a caret and the nearest names. */
bool probe_compile(const ProbeSpec *spec, const ProbeTarget *target, const ModuleFinder *finder, Arena *arena,
                   CompiledProbe *compiled, Error *error);

/* Fails if a capture or the condition fits none of the targets, which is a mistake however many there are. */
bool probe_check(const ProbeSpec *spec, const ProbeTarget *targets, size_t count, const ModuleFinder *finder,
                 Error *error);

#endif
