/* special_names.h: functions whose name says that they are unlike others, whatever their code shows. */
#ifndef PROBES_X64_SPECIAL_NAMES_H
#define PROBES_X64_SPECIAL_NAMES_H

#include "base/map.h"
#include "probes/x64/image.h"

#define KERNEL_ENTERS_REASON "the kernel enters it, with no caller to return to"
#define GO_REASON "it is Go code, whose functions can only be counted"
#define FUNCLET_REASON "it is an exception funclet: part of another function, which is the one to probe"

typedef struct {
    PrologueStatus status; /* PROLOGUE_ACTIVE for any name that is not special */
    const char *reason;
} NameVerdict;

NameVerdict name_verdict(Str name);
/* The strictest verdict on any of the names at `rva`. */
NameVerdict names_verdict_at(const CodeImage *image, uint32_t rva);

/* A zeroed one is ready. */
typedef struct {
    IntMap names; /* from a pointer's RVA to the RVA of its name */
    bool is_read;
} SpecialImports;

/* The name of the import whose pointer is at `rva`; empty unless it is a special one. */
Str special_import_at(SpecialImports *imports, const CodeImage *image, uint32_t rva);

#endif
