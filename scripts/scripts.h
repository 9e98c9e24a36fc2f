/* scripts.h: the scripts of one recording, as the recorder sees them (Windows only). It loads them, tells
 * which probes they want, and compiles the blobs that agent/script/host.h runs. trace/spool/script_results.h
 * reads what comes back. Use a set from one thread at a time. */
#ifndef SCRIPTS_SCRIPTS_H
#define SCRIPTS_SCRIPTS_H

#include "base/byte_reader.h"
#include "probes/compile/resolve.h"

typedef struct ScriptSet ScriptSet;

typedef struct {
    const ProbeSpec *spec; /* with no capture and no condition */
    const char *place;     /* "files.lua:12", to put before a message about this probe */
    bool optional;         /* neither an error nor a warning if its module or function is never found */
    bool has_enter, has_leave;
} ScriptProbe;

/* `scripts` are files or bundled names, and `settings` are KEY=VALUE. NULL, with the file and line, after
 * a mistake in a script; a setting that no script asks for is a usage error. */
ScriptSet *scripts_load(const StringList *scripts, const StringList *settings, Error *error);
/* Accepts NULL. */
void scripts_free(ScriptSet *set);

size_t scripts_probe_count(const ScriptSet *set);
const ScriptProbe *scripts_probe(const ScriptSet *set, size_t index);

/* The binding of one probe to one of the functions it resolved to in one process, 16-aligned in the arena.
 * False, with the file and line, if the script does not fit the function: an unknown field, or C that does
 * not compile. To learn that before the program runs, bind a target that was resolved on disk and drop the
 * result. A function that several probes name gets a binding from each.
 * Call script_host_enter() for every binding, and script_host_leave() for those that have a leave. */
bool scripts_bind(ScriptSet *set, const ScriptProbe *probe, const ProbeTarget *target,
                  const ModuleFinder *finder, Arena *arena, ByteSpan *binding, Error *error);

/* For script_host_start(), before any binding runs. It is the same for every process and lives with the set.
 */
ByteSpan scripts_plan(const ScriptSet *set);

#endif
