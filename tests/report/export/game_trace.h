/* game_trace.h: a small trace with known totals, for the exports.
 *
 * The main thread runs 100 calls of `frame`, each with 6 samples in update>physics and 3 in render. Frame 50
 * also waits 20 ms for a lock, then spends 10 samples in HOSTILE_FUNCTION, inside a call of `load_asset`
 * whose path is HOSTILE_VALUE. The worker has 200 samples in decode, two calls of `job` that overlap as on
 * fibers, a file read, and 500 ms of idle waiting. A sample weighs 1 ms. The aggregate `live_bytes` has 3 MB
 * in grow<load_asset and 1 MB in grow<render. */
#ifndef TESTS_REPORT_EXPORT_GAME_TRACE_H
#define TESTS_REPORT_EXPORT_GAME_TRACE_H

#define HOSTILE_FUNCTION "parse<a;b></script><img src=x onerror=alert(1)>]]>&\x1b[31m\n=cmd"
#define HOSTILE_VALUE "=cmd|</script><script>alert(1)</script>;\\u001b[31m<!--"

/* Its path, in the scratch folder. */
const char *game_trace(void);
/* `samples` samples on 40 threads, nearly all with a stack of their own, and half as many calls. */
const char *big_trace(unsigned samples);

/* game.exe waits 1 s for tool.exe, then spends 300 ms in Add and 700 ms in AddTicks. One of tool.exe's
 * samples is in `needle`, 60 frames deep. There is a mark at 1.5 s. */
const char *pipeline_trace(void);

#endif
