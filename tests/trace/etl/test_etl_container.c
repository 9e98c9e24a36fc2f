/* Buffers, clocks, order, compression and damage. */
#include "tests/support/support.h"
#include "tests/trace/etl/sample_recording.h"
#include "trace/etl/read/kinds.h"
#include "trace/etl/read/walk.h"
#include "trace/etl/read/xpress.h"

enum { SAMPLES = 6000, BUFFER = 4096 };

/* Sample N has the address N. They are 30 ticks apart, and unevenly spread over the CPUs. */
static void write_samples(EtlSettings settings) {
    settings.buffer_size = BUFFER;
    EtlBuilder *etl = build_etl(scratch_path("t.etl"), &settings);
    for (uint64_t i = 0; i < SAMPLES; i++) {
        build_at(etl, settings.start + (i + 1) * 30, (unsigned)(i * i % 7 % 4), 0, 0);
        build_sample(etl, MAIN, i, 0);
    }
    build_finish(etl);
}

typedef struct {
    uint64_t samples, first_address;
    int64_t last_ns;
} Walked;

static Walked walk_in_order(void) {
    EtlFile file;
    assert_true(etl_file_open(scratch_path("t.etl"), &file, NULL));
    Walked walked = {0};
    EtlWalk *walk = etl_walk_start(&file, 1);
    for (const EtlRecord *record; (record = etl_walk_next(walk));) {
        assert_true(record->time_ns >= walked.last_ns);
        walked.last_ns = record->time_ns;
        ByteReader payload = br_from(record->payload);
        if (etl_kind(record) == ETL_SAMPLE && !walked.samples++) {
            walked.first_address = etl_pointer(&payload, record);
        }
    }
    assert_int_equal(file.damaged_places, 0);
    etl_walk_free(walk);
    etl_file_close(&file);
    return walked;
}

static void every_form_of_file_gives_its_records_in_order(void **state) {
    (void)state;
    const struct {
        EtlSettings settings;
        int64_t last_ns;
    } cases[] = {
        {{.start = 12345}, 18000000},
        {{.compressed = true}, 18000000},
        {{.pointer_size = 4, .compressed = true}, 18000000},
        {{.start = UINT64_C(1) << 50, .frequency = 2500000}, 72000000},
        {{.start = 133485408000000000, .clock = 2}, 18000000},
        {{.start = UINT64_C(1) << 55, .clock = 3, .frequency = 2000000000}, 90000},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        write_samples(cases[i].settings);
        Walked walked = walk_in_order();
        assert_int_equal(walked.samples, SAMPLES);
        assert_int_equal(walked.last_ns, cases[i].last_ns);
    }
}

static void a_circular_file_is_read_from_its_oldest_buffer(void **state) {
    (void)state;
    write_samples((EtlSettings){.circular_buffers = 11});
    Walked walked = walk_in_order();
    assert_in_range(walked.samples, 800, 1400);
    assert_in_range(walked.first_address, 4000, 5200);
    assert_int_equal(walked.last_ns, 18000000);
    assert_contains(SONDE_OK("import", "t.etl", "--force").err, "has gone round");
}

/* The two examples of [MS-XCA] section 3.1. */
static void the_specifications_examples_expand(void **state) {
    (void)state;
    uint8_t out[300 + XPRESS_SLACK];
    const Str letters = STR("\x3F\0\0\0abcdefghijklmnopqrstuvwxyz");
    assert_int_equal(xpress_expand(span_of(letters.data, letters.size), out, 26), 26);
    assert_memory_equal(out, letters.data + 4, 26);
    const Str repeats = STR("\xFF\xFF\xFF\x1F"
                            "abc\x17\0\x0F\xFF\x26\x01");
    assert_int_equal(xpress_expand(span_of(repeats.data, repeats.size), out, 300), 300);
    for (size_t i = 0; i < 300; i++) {
        assert_int_equal(out[i], 'a' + i % 3);
    }
    for (size_t size = 7; size < repeats.size; size++) {
        assert_int_equal(xpress_expand(span_of(repeats.data, size), out, 300), 3);
    }
}

/* Imports a copy of t.etl that ends at `size` (0: where it did) and has rubbish at `spoiled` (0: nowhere). */
static Run import_spoiled(size_t size, size_t spoiled) {
    ByteSpan bytes;
    assert_true(file_map(scratch_path("t.etl"), &bytes, NULL));
    uint8_t *copy = memory_copy(bytes.data, bytes.size);
    memset(copy + spoiled, 0xEE, spoiled ? 16 : 0);
    assert_true(file_write_all(scratch_path("bad.etl"), copy, size ? size : bytes.size, NULL));
    free(copy);
    file_unmap(&bytes);
    return SONDE("import", "bad.etl", "--force");
}

static int64_t samples_after(Run result, const char *message) {
    assert_contains(expect_status(result, 0).err, message);
    return query_integer("bad.sonde", "SELECT count(*) FROM samples");
}

static void a_damaged_file_gives_all_the_rest(void **state) {
    (void)state;
    enum { PER_BUFFER = (BUFFER - 72) / 32 };
    write_samples((EtlSettings){0});
    assert_int_equal(samples_after(import_spoiled(3 * BUFFER + 72 + 10 * 32 + 5, 0), "byte 12,685 of 12,685"),
                     2 * PER_BUFFER + 10);
    assert_contains(SONDE_OK("report", "top", "bad.sonde").out, "bad.etl is cut or damaged");
    assert_int_equal(samples_after(import_spoiled(3 * BUFFER, 0), "are missing"), 2 * PER_BUFFER);
    assert_int_equal(samples_after(import_spoiled(0, 2 * BUFFER), "byte 8,192"), SAMPLES - PER_BUFFER);
    assert_int_equal(samples_after(import_spoiled(0, BUFFER + 72 + 32), "a record is damaged (1 place"),
                     SAMPLES - PER_BUFFER + 1);
    assert_contains(expect_status(import_spoiled(200, 0), 1).err,
                    "bad.etl is an .etl file whose header is cut short");

    write_samples((EtlSettings){.compressed = true});
    assert_int_equal(samples_after(import_spoiled(0, 512), "byte 512"), SAMPLES - PER_BUFFER);
    assert_int_equal(samples_after(import_spoiled(0, 512 + 72), "byte 512"), SAMPLES - PER_BUFFER);
    assert_in_range(
        samples_after(import_spoiled(file_info(scratch_path("t.etl")).size - 20, 0), "ends inside"),
        SAMPLES - 10, SAMPLES - 1);
}

static void loss_shows_in_every_report(void **state) {
    (void)state;
    EtlBuilder *etl = build_etl(scratch_path("t.etl"), NULL);
    sample_machine(etl);
    sample_stacks(etl);
    build_lost(etl, 1234, 5);
    build_finish(etl);
    assert_contains(SONDE_OK("import", "t.etl", "--force").err, "1,234 events were lost");
    const char *const views[] = {"summary", "top", "providers"};
    for (size_t i = 0; i < COUNT_OF(views); i++) {
        const char *warnings = json_at(SONDE_OK("report", views[i], "t.sonde", "--json").out, "$.warnings");
        assert_contains(warnings, "1,234 events were lost");
        assert_contains(warnings, "lost 5 whole buffers");
    }
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_form_of_file_gives_its_records_in_order),
        cmocka_unit_test(a_circular_file_is_read_from_its_oldest_buffer),
        cmocka_unit_test(the_specifications_examples_expand),
        cmocka_unit_test(a_damaged_file_gives_all_the_rest),
        cmocka_unit_test(loss_shows_in_every_report),
    };
    return RUN_TESTS(tests, count, arguments);
}
