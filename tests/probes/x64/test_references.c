/* The search for references, which rules code out many bytes at a time, against one that tries every byte. */
#include "base/map.h"
#include "probes/x64/references.h"
#include "tests/support/support.h"

enum { SIZE = 300000, ROUNDS = 40, PLANTED = 2000, CALL = 0xE8, NOP = 0x90, CALL_SIZE = 5 };

static void put_call(uint8_t *bytes, uint32_t rva, uint32_t target) {
    uint32_t displacement = target - (rva + CALL_SIZE);
    bytes[rva] = CALL;
    memcpy(bytes + rva + 1, &displacement, sizeof displacement);
}

static bool has_source(const ReferenceIndex *index, uint32_t source) {
    for (size_t i = 0; i < index->references.count; i++) {
        if (index->references.items[i].source == source) {
            return true;
        }
    }
    return false;
}

/* Calls stand at every alignment and at both ends of the code, and most lead to an edge of what is searched
 * for. */
static void every_call_into_the_range_is_found(void **state) {
    (void)state;
    uint8_t *bytes = NEW_ARRAY(uint8_t, SIZE);
    for (uint64_t round = 0; round < ROUNDS; round++) {
        RvaRange code = {(uint32_t)(4096 + round), (uint32_t)(SIZE - 3 * round)};
        CodeImage image = {.bytes = span_of(bytes, SIZE), .code = {.items = &code, .count = 1}};
        uint32_t wanted = (uint32_t)(hash_mix(round, 1) % SIZE);
        ReferenceIndex empty = {0}, index = {0};
        memset(bytes, NOP, SIZE);
        references_search(&empty, &image, (RvaRange){wanted, wanted + 1});
        RvaRange covered = empty.covered;
        for (uint64_t i = 0; i < PLANTED; i++) {
            const uint32_t targets[] = {covered.begin, covered.end - 1, wanted, covered.end};
            uint32_t rva = code.begin + (uint32_t)(hash_mix(round, i) % (code.end - code.begin - CALL_SIZE));
            put_call(bytes, rva, targets[i % COUNT_OF(targets)]);
        }
        put_call(bytes, code.begin, wanted);
        put_call(bytes, code.end - CALL_SIZE, wanted);
        references_search(&index, &image, (RvaRange){wanted, wanted + 1});
        unsigned calls = 0;
        for (uint32_t rva = code.begin; rva + CALL_SIZE <= code.end; rva++) {
            uint32_t displacement;
            memcpy(&displacement, bytes + rva + 1, sizeof displacement);
            if (bytes[rva] == CALL) {
                bool leads_in = range_has(covered, rva + CALL_SIZE + displacement);
                assert_int_equal(has_source(&index, rva + 1), leads_in);
                calls += leads_in;
            }
        }
        assert_true(calls > PLANTED / 2);
        references_free(&empty);
        references_free(&index);
    }
    free(bytes);
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_call_into_the_range_is_found)};
    return RUN_TESTS(tests, count, arguments);
}
