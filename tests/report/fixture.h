/* fixture.h: a small trace with a row in every table, written from fixed input, whose answers are known.
 *
 * game.exe (pid 100) draws ten frames on thread 1, from 10 ms on and 10 ms apart. Each runs `update` for
 * 1 ms and `draw` for 2 ms. The last takes 33 ms: it first waits 20 ms in `lock_world` while thread 2 runs
 * `save`, then runs `parse` for 10 ms and opens a file. Thread 3 is idle throughout. helper.exe (pid 200)
 * recurses in `walk` for 4 ms, and spends 2 ms in a module without symbols. */
#ifndef TESTS_REPORT_FIXTURE_H
#define TESTS_REPORT_FIXTURE_H

#include "base/memory.h"
#include "tests/support/support.h"
#include "trace/store/writer.h"

#define MS INT64_C(1000000)
/* Text that must stay text. */
#define NASTY_NAME "=cmd|'/c calc'!A0 \x1b[31m</script>,\"x\""

/* `name` is in the scratch folder. */
TraceWriter *fixture_begin(const char *name);
void fixture_end(TraceWriter *writer);
/* "leaf:12 caller:34", with the lines optional. A frame is in game.exe unless it is "MODULE!FUNCTION". */
TraceId fixture_stack(TraceWriter *writer, const char *text);
/* A thread of game.exe. */
TraceId fixture_thread(TraceWriter *writer, uint32_t tid);
void fixture_write(const char *name);
/* Runs SQL on a trace, to damage it. */
void fixture_alter(const char *name, const char *sql);

/* The named columns of each row, as "a|b" lines. `rows` is a path such as "$.rows". */
const char *columns_at(const char *json, const char *rows, const char *columns);
#define COLUMNS(columns, ...) columns_at(SONDE_OK(__VA_ARGS__, "--json").out, "$.rows", columns)

#endif
