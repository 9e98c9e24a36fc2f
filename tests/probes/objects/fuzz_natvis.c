/* Any bytes as a .natvis file: they give rules, or an error that says why not. */
#include "probes/compile/natvis.h"
#include "tests/support/fuzz.h"

static void take_apart(Arena *arena, const ContainerRule *rule) {
    for (size_t i = 0; i < rule->display_count; i++) {
        const char *text = rule->displays[i].value;
        RulePart piece = {.value = ""};
        while (piece.value && natvis_next_piece(arena, &text, &piece, NULL)) {
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Arena arena = {0};
    ContainerRuleList rules = {0};
    Error error = {0};
    if (!natvis_parse(&arena, "fuzzed", (Str){(const char *)data, size}, &rules, &error) &&
        !error.message[0]) {
        abort();
    }
    for (size_t i = 0; i < rules.count; i++) {
        take_apart(&arena, &rules.items[i]);
    }
    vector_free(&rules);
    arena_free(&arena);
    return 0;
}
