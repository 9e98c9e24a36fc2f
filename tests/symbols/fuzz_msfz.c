/* An ordinary PDB is first put in the container, where its hash chooses a byte of the tables to damage. */
#include "tests/support/fuzz.h"
#include "tests/symbols/ask_everything.h"
#include "tests/symbols/compressed_pdb.h"

#include "base/map.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    enum { HEADER_SIZE = 80, TABLES_SIZE = 1024 };
    Text file = compressed_pdb(span_of(data, size));
    if (file.size > TABLES_SIZE) {
        uint64_t choice = hash_bytes(data, size), place = choice >> 16;
        file.data[choice & 0x100 ? place % HEADER_SIZE : file.size - 1 - place % TABLES_SIZE] = (char)choice;
    }
    ask_everything((ByteSpan){0}, file.size ? span_of(file.data, file.size) : span_of(data, size));
    text_free(&file);
    return 0;
}
