/* upload.h: generates one module's thunks and places them, with the Plan that describes them, in the
 * target. Nothing of the program's changes until the agent applies that plan. */
#ifndef INJECTOR_PLAN_UPLOAD_H
#define INJECTOR_PLAN_UPLOAD_H

#include "injector/plan/planner.h"
#include "probes/shared/protocol.h"
#include "trace/spool/format.h"

typedef struct {
    uint64_t plan_address; /* 0 if no site is left to patch */
    Plan plan;
    VECTOR(PlannedSite *) patched;
    VECTOR(SpoolOwnCode) own_code;
} Upload;

/* The sites are all in one module. Those that cannot be placed become refused. `agent` has the addresses
 * that the agent published, and `next` is the plan to link this one to. The code goes to `reserved` if
 * that is not 0: there the same sites had their code before. `bindings` has the address of each script's
 * binding that the process holds already, by its bytes, and gains the new ones. */
Upload upload_sites(HANDLE process, const Mailbox *agent, PlannedSite *const *sites, size_t count,
                    uint64_t next, uint64_t reserved, StrMap *bindings);
/* After the agent has applied it: refuses the sites whose patch did not go in. */
void upload_read_outcome(HANDLE process, const Upload *upload);
/* The same for a site whose patch from an earlier plan was put back. */
void upload_read_reused_outcome(HANDLE process, PlannedSite *site);
void upload_free(Upload *upload);

#endif
