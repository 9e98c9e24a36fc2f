/* schemas.h: asks this machine how the events of its registered providers are laid out. An .etl says that
 * only once it is merged, which takes Windows many seconds. */
#ifndef SAMPLING_KERNEL_SCHEMAS_H
#define SAMPLING_KERNEL_SCHEMAS_H

#include "sampling/kernel/events.h"

/* Saves the answers in the log's folder, where whoever builds the trace finds them, on any machine.
 * After a failure it still saves all the rest. A provider without a manifest is no failure. */
bool etw_save_schemas(const EtwApi *api, const EtwEvents *events, const char *folder, Error *error);

#endif
