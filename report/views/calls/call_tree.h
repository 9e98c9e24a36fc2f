/* call_tree.h: `tree --calls`: probed calls inside each other. */
#ifndef REPORT_VIEWS_CALLS_CALL_TREE_H
#define REPORT_VIEWS_CALLS_CALL_TREE_H

#include "report/views/view.h"

/* Leaves out branches under `least_percent`, and unless --min was given, more until the tree fits. */
bool show_call_tree(Report *report, double least_percent);

#endif
