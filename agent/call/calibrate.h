/* calibrate.h: measures what a probe costs on this machine, so that reports can take it out. */
#ifndef AGENT_CALL_CALIBRATE_H
#define AGENT_CALL_CALIBRATE_H

/* Sets the recording's cost to the least that any call of this has measured, since whatever shares the core
 * can slow one of them by half. Only before the first probe is in. */
void calibrate(void);

#endif
