/* control.h: both ends of `sonde probe`: what is asked of a running recorder, and how it answers. */
#ifndef INJECTOR_CONTROL_H
#define INJECTOR_CONTROL_H

#include "injector/process/control_pipe.h"
#include "injector/steering.h"
#include "report/table/table.h"

typedef struct Control Control;

/* In the recorder. If that cannot be done, it says so and gives NULL, which control_close() accepts. */
Control *control_open(Steering *steering, const char *trace_path);
void control_close(Control *control);

typedef enum { CONTROL_LIST, CONTROL_ADD, CONTROL_REMOVE, CONTROL_ADD_COUNTED, CONTROL_CATCH_UP } ControlVerb;

/* Gives the table of probes, rendered as table_render() does. `text` is what to add or remove. */
bool control_ask(uint32_t pid, ControlVerb verb, const char *text, const TableStyle *style, Text *out,
                 Text *aside, Error *error);
/* If a recorder on this machine is writing that trace, has it bring its spool up to date. */
void control_catch_up(const char *trace_path);

#endif
