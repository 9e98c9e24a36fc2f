/* The input is a name after its prefix. Its bytes are also tried as letters of the grammar, to get further.
 */
#include "base/text.h"
#include "symbols/names/rust_names.h"
#include "tests/support/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char letters[] = "NNNvvtCCCIIMXYBB__EEE112aahjbcnpsKLGUFDASTRQ0u.";
    Arena arena = {0};
    Text spelled = {0};
    text_add(&spelled, "_R");
    for (size_t i = 0; i < size; i++) {
        text_char(&spelled, letters[data[i] % (sizeof letters - 1)]);
    }
    const char *name = arena_str(&arena, (Str){(const char *)data, size});
    rust_demangle(&arena, arena_printf(&arena, "_ZN%s", name));
    rust_v0_demangle(&arena, arena_printf(&arena, "_R%s", name));
    rust_v0_demangle(&arena, spelled.data);
    text_free(&spelled);
    arena_free(&arena);
    return 0;
}
