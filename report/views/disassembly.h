/* disassembly.h: for `lines`, the instructions at which samples fell. */
#ifndef REPORT_VIEWS_DISASSEMBLY_H
#define REPORT_VIEWS_DISASSEMBLY_H

#include "report/views/view.h"

/* Adds the section `instructions` for the functions that the filters match: the hottest with their
 * neighbours or, with --disassemble, all. Warns about each image that is not at hand. */
void add_disassembly(Report *report, const Profile *profile);

#endif
