/* exports.h: a module's exports, and the code in other modules to which some of them lead. */
#ifndef PROBES_COMPILE_EXPORTS_H
#define PROBES_COMPILE_EXPORTS_H

#include "probes/compile/resolve.h"

/* `name` may be an ordinal, such as #12. */
bool export_find(const ProbeModule *module, Str name, PeExport *export);
/* False unless the code at `rva` is an export that only jumps to an import of its own name. */
bool export_of_forwarding_jump(const ProbeModule *module, uint32_t rva, PeExport *export);
/* Moves both through forwarders and such jumps, as far as the modules are loaded. `finder` may be NULL. */
void export_follow(const ModuleFinder *finder, ProbeModule *module, PeExport *export);

#endif
