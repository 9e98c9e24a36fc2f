/* process_tree.h: which process started which. */
#ifndef REPORT_ANALYSIS_PROCESS_TREE_H
#define REPORT_ANALYSIS_PROCESS_TREE_H

#include "base/map.h"
#include "trace/store/reader.h"

/* From a process's id to its parent's, for each whose parent is in the trace. Windows reuses pids, so the
 * parent is the process that had that pid when the child started. Following parents always ends. */
IntMap process_parents(Trace *trace);

#endif
