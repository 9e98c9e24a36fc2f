#include "tests/trace/etl/sample_recording.h"

#include "base/file.h"

#include <zlib.h>

#define STACK(etl, time, pid, tid, ...)                                                                      \
    build_stack(etl, time, pid, tid, (const uint64_t[]){__VA_ARGS__},                                        \
                COUNT_OF(((const uint64_t[]){__VA_ARGS__})))

static const char runtime[] = "e13c0d23-ccbc-4e12-931b-d9cc2eee27e4";
static const char rundown[] = "a669021c-c450-4609-a035-5af59af4df18";

uint64_t sample_kernel_base(const EtlBuilder *etl) {
    return build_pointer_size(etl) == 8 ? 0xFFFFF80000000000u : 0x80000000u;
}

void sample_machine(EtlBuilder *etl) {
    build_volume(etl, "\\Device\\HarddiskVolume1\\", "C:\\");
    build_process(etl, BUILD_RUNDOWN_AT_START, APP, 4, "App.exe", "app --fast", 0);
    build_process(etl, BUILD_RUNDOWN_AT_START, OTHER, 4, "other.exe", "other --secret", 0);
    build_thread(etl, BUILD_RUNDOWN_AT_START, APP, MAIN, "main");
    build_thread(etl, BUILD_RUNDOWN_AT_START, APP, WORKER, NULL);
    build_thread(etl, BUILD_RUNDOWN_AT_START, OTHER, OTHER_MAIN, NULL);
    ModuleIdentity app = {"\\Device\\HarddiskVolume1\\App.exe", NULL, "app.pdb", {7}, 3, 0x1000, 55, 0};
    build_image(etl, BUILD_RUNDOWN_AT_START, APP, APP_BASE, &app);
    build_image(etl, BUILD_RUNDOWN_AT_START, OTHER, APP_BASE,
                &(ModuleIdentity){"\\Device\\HarddiskVolume10\\other.exe", .size = 0x1000});
    build_image(etl, BUILD_RUNDOWN_AT_START, 0, sample_kernel_base(etl),
                &(ModuleIdentity){"\\SystemRoot\\nt.exe", .size = 0x1000});
    build_interval(etl, 0, 5000, "Timer");
}

void sample_stacks(EtlBuilder *etl) {
    uint64_t kernel = sample_kernel_base(etl);
    /* Two samples in one system call, whose one user half comes late and on another CPU. */
    build_at(etl, 1000, 0, APP, MAIN);
    build_sample(etl, MAIN, kernel + 1, 0);
    STACK(etl, 1000, APP, MAIN, kernel + 1, kernel + 2);
    build_at(etl, 1000, 1, OTHER, OTHER_MAIN);
    build_sample(etl, OTHER_MAIN, APP_BASE + 9, 0);
    STACK(etl, 1000, OTHER, OTHER_MAIN, APP_BASE + 9, APP_BASE + 8);
    build_at(etl, 1100, 0, APP, MAIN);
    build_sample(etl, MAIN, kernel + 3, 0);
    STACK(etl, 1100, APP, MAIN, kernel + 3);
    build_at(etl, 1200, 2, APP, MAIN);
    STACK(etl, 1000, APP, MAIN, APP_BASE + 10, APP_BASE + 11);
    /* One key that stands for two stacks in turn, then for none. */
    for (uint64_t i = 0; i < 3; i++) {
        build_at(etl, 1300 + 100 * i, 0, APP, MAIN);
        build_sample(etl, MAIN, APP_BASE + 20, 0);
        build_stack_key(etl, build_time(etl), APP, MAIN, 0x77, false);
        if (i < 2) {
            build_stack_definition(etl, 0x77, (const uint64_t[]){APP_BASE + 20, APP_BASE + 21 + i}, 2);
        }
    }
    build_at(etl, 1600, 3, 0, 0);
    build_sample(etl, 0, kernel + 4, 0);
    BUILD_PUT(etl, "444", 0, 20000, 5000);
    build_kernel(etl, BUILD_PERFINFO, 0x0F, 72, 2);
    build_at(etl, 1700, 3, 0, 0);
    build_sample(etl, 0, kernel + 5, BUILD_IN_DPC);
    STACK(etl, 1700, 0, 0, kernel + 5, kernel + 6);
    /* Both halves in one record. */
    build_at(etl, 1800, 0, APP, WORKER);
    build_sample(etl, WORKER, kernel + 7, 0);
    STACK(etl, 1800, APP, WORKER, kernel + 7, APP_BASE + 12);
}

void sample_waits(EtlBuilder *etl) {
    uint64_t kernel = sample_kernel_base(etl);
    build_at(etl, 2000, 0, APP, MAIN);
    build_switch(etl, 0, MAIN, BUILD_STATE_WAITING, BUILD_WAIT_USER_REQUEST, NULL, 0);
    build_at(etl, 2300, 1, OTHER, OTHER_MAIN);
    build_ready(etl, MAIN, 0);
    STACK(etl, 2300, OTHER, OTHER_MAIN, kernel + 30);
    build_at(etl, 2350, 0, APP, MAIN);
    build_switch(etl, MAIN, 0, BUILD_STATE_READY, 0, NULL, 0);
    STACK(etl, 2350, APP, MAIN, kernel + 31);
    STACK(etl, 2350, APP, MAIN, APP_BASE + 32);
    build_at(etl, 2400, 1, OTHER, OTHER_MAIN);
    STACK(etl, 2300, OTHER, OTHER_MAIN, APP_BASE + 33);
    /* Preempted; then asleep until a timer's DPC. */
    build_at(etl, 2500, 0, APP, WORKER);
    build_switch(etl, WORKER, MAIN, BUILD_STATE_READY, 0, NULL, 0);
    build_at(etl, 2600, 0, APP, MAIN);
    build_switch(etl, MAIN, WORKER, BUILD_STATE_WAITING, BUILD_WAIT_DELAY, NULL, 0);
    build_at(etl, 2800, 0, APP, MAIN);
    build_ready(etl, WORKER, BUILD_IN_DPC);
    STACK(etl, 2800, APP, MAIN, kernel + 34, APP_BASE + 35);
    build_at(etl, 2810, 2, APP, WORKER);
    build_switch(etl, WORKER, 0, BUILD_STATE_READY, 0, NULL, 0);
}

/* MAIN waits from 3100 on one CPU to 3400 on another, whose batch is logged first. */
void sample_switch_batches(EtlBuilder *etl) {
    build_at(etl, 3800, 1, 0, 0);
    BUILD_PUT(etl, "844", 3000, OTHER_MAIN, MAIN);
    build_zeros(etl, 14 * 4 + 16);
    BUILD_PUT(etl, "444", 400 << 2 | 1, 100 << 2 | 3, 1 | 44 << 4);
    BUILD_PUT(etl, "244", 20 << 2, 0 << 2 | 3, 1 | 44 << 4);
    BUILD_PUT(etl, "4", 10 << 15 | 44 << 9 | 1 << 2 | 2);
    build_kernel(etl, BUILD_PERFINFO, 0x05, 37, 2);
    build_at(etl, 3900, 0, 0, 0);
    BUILD_PUT(etl, "84", 3000, MAIN);
    build_zeros(etl, 15 * 4 + 16);
    BUILD_PUT(etl, "4", 100 << 15 | BUILD_WAIT_DELAY << 9 | 2);
    build_kernel(etl, BUILD_PERFINFO, 0x05, 37, 2);
}

static void end_file_operation(EtlBuilder *etl, uint64_t time, uint64_t irp, uint64_t extra,
                               uint32_t status) {
    build_at(etl, time, 0, APP, MAIN);
    BUILD_PUT(etl, "pp4", irp, extra, status);
    build_kernel(etl, BUILD_SYSTEM, 0x04, 76, 3);
}

void sample_files(EtlBuilder *etl) {
    build_at(etl, 4000, 0, APP, MAIN);
    BUILD_PUT(etl, "pp4444w", 0xA0, 0xB0, MAIN, 0, 0, 0,
              BUILD_TEXT("\\Device\\HarddiskVolume1\\d\xC3\xA4ta.bin"));
    build_kernel(etl, BUILD_SYSTEM, 0x04, 64, 3);
    STACK(etl, 4000, APP, MAIN, APP_BASE + 40);
    end_file_operation(etl, 4010, 0xA0, 1, 0);
    /* A short read, and one from a file that only the rundown names and that never ends. */
    build_at(etl, 4100, 0, APP, MAIN);
    BUILD_PUT(etl, "8ppp4444", 512, 0xA0, 0xB0, 0xC0, MAIN, 4096, 0, 0);
    build_kernel(etl, BUILD_SYSTEM, 0x04, 67, 3);
    BUILD_PUT(etl, "8pppp44", 0, 0xA1, WORKER, 0xB1, 0xC1, 64, 0);
    build_kernel(etl, BUILD_SYSTEM, 0x04, 68, 2);
    end_file_operation(etl, 4150, 0xA0, 1000, 0);
    build_at(etl, 4200, 0, APP, MAIN);
    BUILD_PUT(etl, "pp4444w", 0xA0, 0xB2, MAIN, 0, 0, 0,
              BUILD_TEXT("\\Device\\Mup\\;LanmanRedirector\\;Z:01\\host\\gone"));
    build_kernel(etl, BUILD_SYSTEM, 0x04, 64, 3);
    end_file_operation(etl, 4220, 0xA0, 0, 0xC0000034);
    build_at(etl, 4900, 0, APP, MAIN);
    BUILD_PUT(etl, "pw", 0xC1, BUILD_TEXT("\\Device\\HarddiskVolume1\\old.log"));
    build_kernel(etl, BUILD_PERFINFO, 0x04, 36, 2);
}

void sample_disk_and_memory(EtlBuilder *etl) {
    build_at(etl, 5000, 0, APP, MAIN);
    BUILD_PUT(etl, "pw", 0xC5, BUILD_TEXT("\\Device\\HarddiskVolume1\\big.pak"));
    build_kernel(etl, BUILD_PERFINFO, 0x04, 32, 2);
    BUILD_PUT(etl, "p4", 0xD0, MAIN);
    build_kernel(etl, BUILD_SYSTEM, 0x01, 12, 3);
    STACK(etl, 5000, APP, MAIN, APP_BASE + 50);
    /* The second request was issued at 5050, and stood in line behind the first. */
    for (uint64_t i = 0; i < 2; i++) {
        build_at(etl, 5100 + 30 * i, 1, 0, 0);
        BUILD_PUT(etl, "44448pp84", 2, 0, 8192, 0, 65536, 0xC5, 0xD0 + i, i ? 80 : 100, MAIN);
        build_kernel(etl, BUILD_PERFINFO, 0x01, 10 + (unsigned)i, 3);
    }
    build_at(etl, 5200, 0, APP, MAIN);
    BUILD_PUT(etl, "88pp44", 5150, 0, 0x7000, 0xC5, MAIN, 4096);
    build_kernel(etl, BUILD_PERFINFO, 0x02, 32, 2);
    build_at(etl, 5300, 0, APP, MAIN);
    BUILD_PUT(etl, "pp44", 0x10000, 0x20000, APP, 0x3000);
    build_kernel(etl, BUILD_SYSTEM, 0x02, 98, 2);
    STACK(etl, 5300, APP, MAIN, APP_BASE + 51);
    build_at(etl, 5400, 0, APP, MAIN);
    BUILD_PUT(etl, "pp44", 0x10000, 0x20000, APP, 0x8000);
    build_kernel(etl, BUILD_SYSTEM, 0x02, 99, 2);
    build_at(etl, 5500, 0, 4, 8);
    BUILD_PUT(etl, "44pppp", 1, APP, 1, 2, 3, 4);
    build_event(etl, "d1d93ef7-e1f2-4f45-9943-03d245fe6c00", 2, 1);
    BUILD_PUT(etl, "ppppppppppppp", 1, 2, 4, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1);
    build_kernel(etl, BUILD_PERFINFO, 0x02, 112, 2);
}

void sample_counters(EtlBuilder *etl) {
    build_at(etl, 6000, 3, APP, MAIN);
    build_interval(etl, 19, 1000, "CacheMisses");
    build_counter_names(etl, (const char *const[]){"Cycles", "Instructions"}, 2);
    build_switch(etl, MAIN, 0, BUILD_STATE_READY, 0, (const uint64_t[]){1000, 500}, 2);
    build_at(etl, 6100, 3, APP, MAIN);
    build_counter_sample(etl, MAIN, APP_BASE + 60, 19);
    build_last_branches(etl, APP, MAIN, (const uint64_t[]){APP_BASE + 61, APP_BASE + 70, 0, 0}, 2);
    STACK(etl, 6100, APP, MAIN, APP_BASE + 60, APP_BASE + 62);
    build_at(etl, 6200, 3, APP, MAIN);
    build_switch(etl, 0, MAIN, BUILD_STATE_WAITING, BUILD_WAIT_USER_REQUEST, (const uint64_t[]){1900, 800},
                 2);
}

void sample_dotnet(EtlBuilder *etl) {
    build_at(etl, 7000, 0, APP, WORKER);
    BUILD_PUT(etl, "wwp422", BUILD_TEXT("System.IOException"), BUILD_TEXT("no disk"), 0, 0, 0, 0);
    build_event(etl, runtime, 80, 1);
    build_at(etl, 7001, 0, APP, WORKER);
    BUILD_PUT(etl, "44pp", 0, 2, JIT_BASE + 4, APP_BASE + 71);
    build_event(etl, runtime, 82, 0);
    build_at(etl, 7900, 0, APP, WORKER);
    BUILD_PUT(etl, "888444www", 1, 0x55, JIT_BASE, 16, 0, 8, BUILD_TEXT("Game.Level"), BUILD_TEXT("Load"),
              BUILD_TEXT("void ()"));
    build_event(etl, rundown, 144, 1);
    BUILD_PUT(etl, "8844ww", 0x55, 0, 0, 0, BUILD_TEXT("C:\\Game.dll"), BUILD_TEXT(""));
    build_event(etl, rundown, 154, 1);
}

static void put_sized_item(EtlBuilder *etl, uint16_t type, Str content) {
    BUILD_PUT(etl, "2", content.size + 2);
    build_bytes(etl, content.data, content.size);
    build_item(etl, type);
}

void sample_trace_logging(EtlBuilder *etl) {
    static const char provider[] = "11111111-2222-3333-4444-555555555555";
    /* Text, an array of structs, an empty one, a fixed array, hex, binary, a SID, counted text, a float. */
    const Str schema = STR("\0Frame\0"
                           "name\0\x01"
                           "points\0\xD8\x02"
                           "x\0\x07"
                           "on\0\x84\x03"
                           "none\0\xD8\x01"
                           "y\0\x04"
                           "pair\0\x23\x02\0"
                           "flags\0\x14"
                           "blob\0\x0E"
                           "user\0\x13"
                           "tag\0\x17"
                           "load\0\x0B");
    for (uint64_t cut = 0; cut < 2; cut++) {
        build_at(etl, 8000 + cut, 0, APP, MAIN);
        put_sized_item(etl, 12, STR("Game\0"));
        put_sized_item(etl, 11, schema);
        BUILD_PUT(etl, "8p", 0, APP_BASE + 80);
        build_item(etl, build_pointer_size(etl) == 8 ? 6 : 5);
        BUILD_PUT(etl, "w241", BUILD_TEXT("\"a\""), 2, (uint32_t)-1, 1);
        if (!cut) {
            BUILD_PUT(etl, "412114221124422", 2, 0, 0, 0xFF, 3, 0xAB, 2, 0x0F1E, 1, 1, 0, 0x05000000, 18, 2,
                      'o' | 'k' << 8);
            BUILD_PUT(etl, "4", 0x3FC00000);
        }
        build_event(etl, provider, 0, 0);
    }
    build_at(etl, 8100, 0, APP, MAIN);
    build_event(etl, "aaaaaaaa-2222-3333-4444-555555555555", 7, 0);
    build_classic(etl, "bbbbbbbb-2222-3333-4444-555555555555", 8, 0, true);
    build_message(etl, "cccccccc-2222-3333-4444-555555555555", 9);
    build_kernel(etl, BUILD_COMPACT, 0x1A, 10, 2);
}

void sample_write(const char *path, const EtlSettings *settings) {
    void (*const parts[])(EtlBuilder *) = {sample_machine,        sample_stacks, sample_waits,
                                           sample_switch_batches, sample_files,  sample_disk_and_memory,
                                           sample_counters,       sample_dotnet, sample_trace_logging};
    EtlBuilder *etl = build_etl(path, settings);
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        parts[i](etl);
    }
    build_finish(etl);
}

static void add_numbers(Text *out, const char *sizes, const uint64_t *values) {
    for (; *sizes; sizes++) {
        text_bytes(out, values++, (size_t)(*sizes - '0'));
    }
}

void sample_zip(const char *path, const char *const *entries) {
    Text zip = {0};
    Text directory = {0};
    uint64_t count = 0;
    for (; *entries; entries += 2, count++) {
        ByteSpan content;
        file_map(entries[1], &content, NULL);
        const uint64_t facts[] = {20,
                                  0,
                                  0,
                                  0,
                                  crc32(0, content.data, (uInt)content.size),
                                  content.size,
                                  content.size,
                                  strlen(entries[0]),
                                  0};
        add_numbers(&directory, "42", (const uint64_t[]){0x02014B50, 20});
        add_numbers(&directory, "222444422", facts);
        add_numbers(&directory, "22244", (const uint64_t[]){0, 0, 0, 0, zip.size});
        text_add(&directory, entries[0]);
        add_numbers(&zip, "4", (const uint64_t[]){0x04034B50});
        add_numbers(&zip, "222444422", facts);
        text_add(&zip, entries[0]);
        text_bytes(&zip, content.data, content.size);
        file_unmap(&content);
    }
    const uint64_t end[] = {0x06054B50, 0, count, count, directory.size, zip.size, 0};
    text_append(&zip, text_str(&directory));
    add_numbers(&zip, "4422442", end);
    file_write_all(path, zip.data, zip.size, NULL);
    text_free(&zip);
    text_free(&directory);
}
