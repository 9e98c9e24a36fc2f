/* interpreted_frames.h: the calling thread's frames in an interpreter that the recorder has described. */
#ifndef AGENT_CALL_INTERPRETED_FRAMES_H
#define AGENT_CALL_INTERPRETED_FRAMES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Puts them among the `count` native addresses, which have room for `most`, and returns the new count. */
size_t interpreted_frames_add(uint64_t *addresses, size_t count, size_t most, bool *truncated);

#endif
