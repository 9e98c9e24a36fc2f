/* listing.h: a function's x64 instructions in order of address, for looking back from one of them. */
#ifndef SYMBOLS_FLOW_LISTING_H
#define SYMBOLS_FLOW_LISTING_H

#include "base/byte_reader.h"
#include "base/vector.h"

#include <Zydis/Zydis.h>

typedef struct {
    ZydisDecodedInstruction info;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
} Decoded;

bool decode_x64(ByteSpan code, Decoded *decoded);
/* The processor's number of a general register, in whatever width; -1 for any other. */
int integer_number(ZydisRegister name);
/* A bit for each general register that the instruction may change. A call changes the volatile ones. */
uint32_t registers_written(const Decoded *decoded);

enum { REGISTER_RAX, REGISTER_RCX, REGISTER_RDX, REGISTER_RSP = 4, REGISTER_RBP, REGISTER_R8 = 8 };
enum { VOLATILE_REGISTERS = 0x0F07, LISTING_LARGEST_FUNCTION = 1 << 16 };

typedef struct {
    uint32_t offset;
    uint32_t target;  /* of a direct branch, as an offset; else UINT32_MAX */
    uint32_t written; /* as registers_written() */
    bool is_call, goes_on, is_branched_to;
} Listed;

typedef VECTOR(Listed) Listing;

/* It ends early at bytes that are no instruction, and is empty for a function that is too large. */
Listing listing_read(ByteSpan code);
/* The index of the call that returns to this offset; the count if there is none. */
size_t listing_call_before(const Listing *listing, uint32_t offset);

#endif
