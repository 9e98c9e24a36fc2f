/* live_image.h: what the headers of a PE image mapped in another process say. They are not trusted. */
#ifndef SAMPLING_PROCESS_LIVE_IMAGE_H
#define SAMPLING_PROCESS_LIVE_IMAGE_H

#include "base/arena.h"
#include "symbols/pe/identity.h"

#include <windows.h>

typedef struct {
    ModuleIdentity identity;
    bool is_32_bit;
    uint32_t function_table, function_count;
    /* Bytes that tell this build from any other that may be loaded in its place. */
    uint32_t fingerprint_offset;
    uint8_t fingerprint[24];
} LiveImage;

/* False if no image is mapped at `base`. `path` may be NULL, and is then found too. */
bool live_image_read(HANDLE process, uint64_t base, const char *path, Arena *arena, LiveImage *image);

typedef enum { IMAGE_STILL_THERE, IMAGE_UNREADABLE, IMAGE_REPLACED } LiveImageState;
LiveImageState live_image_check(HANDLE process, uint64_t base, const LiveImage *image);

#endif
