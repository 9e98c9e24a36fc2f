/* msf.h: the container of a PDB: numbered streams, each a list of pages anywhere in the file.
 * A read points into the mapped file when its pages are adjacent, and is copied once when they are not,
 * so no stream is ever loaded whole for the sake of one record. */
#ifndef SYMBOLS_PDB_MSF_H
#define SYMBOLS_PDB_MSF_H

#include "base/error.h"
#include "base/map.h"
#include "symbols/pdb/codeview.h"
#include "symbols/pdb/msfz.h"

/* The streams whose numbers are fixed. */
enum { PDB_STREAM_INFO = 1, PDB_STREAM_TYPES = 2, PDB_STREAM_DBI = 3, PDB_STREAM_IDS = 4 };
enum { MSF_NO_STREAM = 0xFFFF };

typedef struct {
    uint32_t size;
    const uint8_t *pages; /* 32-bit page numbers, enough for `size` */
    uint32_t number;      /* in a compressed file, which has no pages */
} MsfStream;

typedef struct {
    ByteSpan file;
    uint32_t page_size, page_count, stream_count;
    MsfStream *streams;
    Msfz *compressed;      /* NULL for the ordinary container */
    uint64_t content_size; /* the file's, or that of its streams once unpacked */
    Arena arena;
    IntMap copies; /* stream and offset to a ByteSpan */
    uint64_t copied_size;
    bool damaged; /* something, at any level, was out of bounds */
} Msf;

/* `msf` must be zeroed. Close it even after a failure. */
bool msf_open(Msf *msf, ByteSpan file, Error *error);
void msf_close(Msf *msf);

/* 0 for a stream that does not exist. */
uint32_t msf_stream_size(const Msf *msf, uint32_t stream);
/* Exactly `size` bytes, which last until the file is closed, or an empty span. */
ByteSpan msf_read(Msf *msf, uint32_t stream, uint64_t offset, uint64_t size);
ByteSpan msf_read_all(Msf *msf, uint32_t stream);
/* As much from `offset` on as lies together, which is never copied. Empty if the stream has no such offset.
 */
ByteSpan msf_rest_of_page(const Msf *msf, uint32_t stream, uint64_t offset);
/* Gives zeros for what is not there. */
void msf_copy(Msf *msf, uint32_t stream, uint64_t offset, void *out, size_t size);
uint32_t msf_u32(Msf *msf, uint32_t stream, uint64_t offset);
CvRecord msf_record(Msf *msf, uint32_t stream, uint64_t offset);

#endif
