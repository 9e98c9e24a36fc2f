PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE t_meta(key TEXT PRIMARY KEY, value);
INSERT INTO t_meta VALUES('format_version',1);
INSERT INTO t_meta VALUES('machine','EXAMPLE');
INSERT INTO t_meta VALUES('machine.memory_bytes',17179869184);
INSERT INTO t_meta VALUES('machine.cpu','Example CPU');
INSERT INTO t_meta VALUES('machine.cpus',2);
INSERT INTO t_meta VALUES('machine.os','Windows 6.1.7601 on Wine 8.0');
INSERT INTO t_meta VALUES('sampler','off');
INSERT INTO t_meta VALUES('command_line','level_loader.exe');
INSERT INTO t_meta VALUES('start_time','2026-12-29T09:41:07.873Z');
INSERT INTO t_meta VALUES('probes.pause_ns',946201);
INSERT INTO t_meta VALUES('probes.install_ns',74710600);
INSERT INTO t_meta VALUES('exit_code',0);
INSERT INTO t_meta VALUES('duration_ns',3165405600);
INSERT INTO t_meta VALUES('lost_events',0);
CREATE TABLE t_source(name TEXT PRIMARY KEY);
INSERT INTO t_source VALUES('calls');
CREATE TABLE t_note(source TEXT NOT NULL, text TEXT NOT NULL);
CREATE TABLE t_process(id INTEGER PRIMARY KEY, pid, parent_pid, name, path, command_line, start_ns, end_ns,
                       exit_code);
INSERT INTO t_process VALUES(1,432,416,'level_loader.exe','C:\demo\level_loader.exe','level_loader.exe',NULL,3164580900,0);
CREATE TABLE t_thread(id INTEGER PRIMARY KEY, process_id, tid, name, start_ns, end_ns);
INSERT INTO t_thread VALUES(1,1,436,NULL,NULL,3165599600);
INSERT INTO t_thread VALUES(2,1,448,NULL,131980500,3165599600);
CREATE TABLE t_module(id INTEGER PRIMARY KEY, name, path, size, timestamp, checksum, version,
                      pdb_path, pdb_guid, pdb_age, symbols, symbols_note);
INSERT INTO t_module VALUES(1,'level_loader.exe','C:\demo\level_loader.exe',454656,1798536634,NULL,NULL,'C:\demo\level_loader.pdb','05179C2D-E0D1-F81E-4C4C-44205044422E',1,'none','Not looked for: no stack passes through it.');
INSERT INTO t_module VALUES(2,'ntdll.dll','C:\windows\system32\ntdll.dll',3543040,1676758571,3727477,'6.1.7601.24059',NULL,NULL,NULL,'none','Not looked for: no stack passes through it.');
INSERT INTO t_module VALUES(3,'kernel32.dll','C:\windows\system32\kernel32.dll',1658880,1676758571,2178382,'10.0.18362.1350',NULL,NULL,NULL,'none','Not looked for: no stack passes through it.');
INSERT INTO t_module VALUES(4,'kernelbase.dll','C:\windows\system32\kernelbase.dll',6180864,1676758571,6656349,NULL,NULL,NULL,NULL,'none','Not looked for: no stack passes through it.');
INSERT INTO t_module VALUES(5,'msvcrt.dll','C:\windows\system32\msvcrt.dll',3371008,1676758571,3610835,'7.0.2600.2180',NULL,NULL,NULL,'none','Not looked for: no stack passes through it.');
INSERT INTO t_module VALUES(6,'sonde-agent.dll','C:\demo\sonde\sonde-agent.dll',1114112,1798536534,NULL,NULL,'sonde-agent.pdb','9E7E92B3-0502-439C-4C4C-44205044422E',1,'none','Not looked for: no stack passes through it.');
CREATE TABLE t_load(process_id, module_id INTEGER, base, load_ns, unload_ns);
INSERT INTO t_load VALUES(1,4,2063597568,3720200,NULL);
INSERT INTO t_load VALUES(1,3,2069889024,3720200,NULL);
INSERT INTO t_load VALUES(1,1,5368709120,NULL,NULL);
INSERT INTO t_load VALUES(1,2,6174015488,NULL,NULL);
INSERT INTO t_load VALUES(1,6,6442450944,116190300,NULL);
INSERT INTO t_load VALUES(1,5,9263644672,3720200,NULL);
CREATE TABLE t_function(id INTEGER PRIMARY KEY, module_id, name);
CREATE TABLE t_file(id INTEGER PRIMARY KEY, path);
CREATE TABLE t_frame(id INTEGER PRIMARY KEY, module_id, rva, is_return, inlined, function_id, file_id, line);
CREATE TABLE t_stack(id INTEGER PRIMARY KEY, leaf_id, frames, truncated);
CREATE TABLE t_probe(id INTEGER PRIMARY KEY, module, function, rva, status, reason, calls, total_ns, self_ns,
                     min_ns, max_ns, histogram, kept, skipped, lost, inlined_sites, folded_with,
                     overhead_ns, self_overhead_ns, own_overhead_ns, cost_ns);
INSERT INTO t_probe VALUES(1,'level_loader.exe','read_setting',5424,'active',NULL,600,2767240626,2767240626,672379,26227415,'[[643190,696789,4],[696789,750388,16],[750388,803987,13],[803987,857586,12],[857586,964785,21],[964785,1071983,7],[1071983,1179181,8],[1179181,1286380,4],[1286380,1393578,7],[1393578,1500776,10],[1500776,1607974,5],[1607974,1715173,12],[1715173,1929569,14],[1929569,2143966,20],[2143966,2358363,28],[2358363,2572759,17],[2572759,2787156,14],[2787156,3001552,29],[3001552,3215949,17],[3215949,3430345,13],[3430345,3859139,41],[3859139,4287932,39],[4287932,4716725,35],[4716725,5145518,36],[5145518,5574311,14],[5574311,6003105,17],[6003105,6431898,9],[6431898,6860691,8],[6860691,7718277,28],[7718277,8575864,28],[8575864,9433450,16],[9433450,10291036,15],[10291036,11148623,9],[11148623,12006209,9],[12006209,12863796,4],[12863796,13721382,8],[13721382,15436555,3],[15436555,17151727,3],[17151727,18866900,1],[18866900,20582073,2],[20582073,22297246,1],[22297246,24012418,2],[25727591,27442764,1]]',15,585,0,0,NULL,5954,5954,9,468);
INSERT INTO t_probe VALUES(2,'level_loader.exe','load_asset',5904,'active',NULL,600,2872839054,105598427,703437,26473866,'[[696789,750388,8],[750388,803987,6],[803987,857586,4],[857586,964785,16],[964785,1071983,9],[1071983,1179181,16],[1179181,1286380,12],[1286380,1393578,6],[1393578,1500776,3],[1500776,1607974,10],[1607974,1715173,8],[1715173,1929569,16],[1929569,2143966,13],[2143966,2358363,30],[2358363,2572759,21],[2572759,2787156,17],[2787156,3001552,25],[3001552,3215949,18],[3215949,3430345,17],[3430345,3859139,41],[3859139,4287932,38],[4287932,4716725,40],[4716725,5145518,34],[5145518,5574311,22],[5574311,6003105,17],[6003105,6431898,12],[6431898,6860691,8],[6860691,7718277,29],[7718277,8575864,29],[8575864,9433450,17],[9433450,10291036,15],[10291036,11148623,9],[11148623,12006209,7],[12006209,12863796,6],[12863796,13721382,7],[13721382,15436555,2],[15436555,17151727,5],[17151727,18866900,1],[18866900,20582073,2],[20582073,22297246,1],[22297246,24012418,1],[24012418,25727591,1],[25727591,27442764,1]]',15,585,0,0,NULL,286966,281013,9,153);
INSERT INTO t_probe VALUES(3,'level_loader.exe','load_level',6736,'active',NULL,1,2877329735,4490681,2877329735,2877329735,'[[2854047443,3073589554,1]]',1,0,0,0,NULL,373252,86286,9,42);
CREATE TABLE t_call(id INTEGER PRIMARY KEY, probe_id, thread_id, start_ns, duration_ns, overhead_ns, outcome,
                    parent_id INTEGER, stack_id INTEGER, fields);
INSERT INTO t_call VALUES(1,3,1,249495543,2877329709,373252,0,NULL,NULL,NULL);
INSERT INTO t_call VALUES(2,2,1,252633008,5978797,1114,0,1,NULL,'{"asset":"0x11fc60","pack":0}');
INSERT INTO t_call VALUES(3,1,1,252638569,5941376,19,0,2,NULL,'{"key":"quality","ret":3}');
INSERT INTO t_call VALUES(4,2,1,258613478,3993218,633,0,1,NULL,'{"asset":"0x11fc60","pack":1}');
INSERT INTO t_call VALUES(5,1,1,258613638,3724194,19,0,4,NULL,'{"key":"quality","ret":3}');
INSERT INTO t_call VALUES(6,2,1,262607908,5811092,473,0,1,NULL,'{"asset":"0x11fc60","pack":2}');
INSERT INTO t_call VALUES(7,1,1,262608068,5779894,19,0,6,NULL,'{"key":"quality","ret":3}');
INSERT INTO t_call VALUES(8,2,1,268420182,2339041,472,0,1,NULL,'{"asset":"0x11fc60","pack":3}');
INSERT INTO t_call VALUES(9,1,1,268420332,2307752,19,0,8,NULL,'{"key":"quality","ret":3}');
INSERT INTO t_call VALUES(10,2,1,270760334,4825938,462,0,1,NULL,'{"asset":"0x11fc60","pack":0}');
INSERT INTO t_call VALUES(11,1,1,270760475,4483816,19,0,10,NULL,'{"key":"quality","ret":3}');
INSERT INTO t_call VALUES(12,2,1,555995305,17743889,480,0,1,NULL,'{"asset":"0x11fc60","pack":0}');
INSERT INTO t_call VALUES(13,1,1,555995455,17422638,9,0,12,NULL,'{"key":"quality","ret":3}');
INSERT INTO t_call VALUES(14,2,1,759935936,20231838,478,0,1,NULL,'{"asset":"0x11fc60","pack":3}');
INSERT INTO t_call VALUES(15,1,1,759936076,19965911,9,0,14,NULL,'{"key":"quality","ret":3}');
INSERT INTO t_call VALUES(16,2,1,819195031,21484013,478,0,1,NULL,'{"asset":"0x11fc60","pack":3}');
INSERT INTO t_call VALUES(17,1,1,819195171,21438308,9,0,16,NULL,'{"key":"quality","ret":3}');
INSERT INTO t_call VALUES(18,2,1,871933945,24013631,478,0,1,NULL,'{"asset":"0x11fc60","pack":1}');
INSERT INTO t_call VALUES(19,1,1,871934226,23979086,9,0,18,NULL,'{"key":"quality","ret":3}');
INSERT INTO t_call VALUES(20,2,1,959748763,16249166,524,0,1,NULL,'{"asset":"0x11fc60","pack":0}');
INSERT INTO t_call VALUES(21,1,1,959748973,16216275,9,0,20,NULL,'{"key":"quality","ret":3}');
INSERT INTO t_call VALUES(22,2,1,1013699945,26473861,492,0,1,NULL,'{"asset":"0x11fc60","pack":0}');
INSERT INTO t_call VALUES(23,1,1,1013700105,26227410,9,0,22,NULL,'{"key":"quality","ret":3}');
INSERT INTO t_call VALUES(24,2,1,1122526528,23777342,492,0,1,NULL,'{"asset":"0x11fc60","pack":0}');
INSERT INTO t_call VALUES(25,1,1,1122526729,23742076,9,0,24,NULL,'{"key":"quality","ret":3}');
INSERT INTO t_call VALUES(26,2,1,1153348181,19643561,492,0,1,NULL,'{"asset":"0x11fc60","pack":2}');
INSERT INTO t_call VALUES(27,1,1,1153348321,19609288,9,0,26,NULL,'{"key":"quality","ret":3}');
INSERT INTO t_call VALUES(28,2,1,1224739085,15847850,492,0,1,NULL,'{"asset":"0x11fc60","pack":2}');
INSERT INTO t_call VALUES(29,1,1,1224739236,15813565,9,0,28,NULL,'{"key":"quality","ret":3}');
INSERT INTO t_call VALUES(30,2,1,2547494029,16663396,463,0,1,NULL,'{"asset":"0x11fc60","pack":2}');
INSERT INTO t_call VALUES(31,1,1,2547494179,16417496,9,0,30,NULL,'{"key":"quality","ret":3}');
CREATE TABLE t_sample(time_ns, thread_id, weight_ns, stack_id INTEGER, stack_base, call_id INTEGER);
CREATE TABLE t_wait(thread_id, start_ns, duration_ns, ready_ns, reason, stack_id INTEGER, waker_thread_id,
                    waker_stack_id INTEGER, estimated, stack_base, call_id INTEGER);
CREATE TABLE t_file_io(time_ns, thread_id, op, file_id, bytes, offset, duration_ns, status, stack_id INTEGER,
                       call_id INTEGER);
CREATE TABLE t_disk_io(time_ns, thread_id, op, file_id, bytes, offset, duration_ns, service_ns, disk,
                       stack_id INTEGER, call_id INTEGER);
CREATE TABLE t_counter(time_ns, thread_id, kind, name, value, stack_id INTEGER, call_id INTEGER);
CREATE TABLE t_memory(time_ns, process_id, thread_id, kind, bytes, address, file_id, duration_ns,
                      stack_id INTEGER, call_id INTEGER);
CREATE TABLE t_exception(time_ns, thread_id, type, message, stack_id INTEGER, call_id INTEGER);
CREATE TABLE t_event(time_ns, thread_id, name, fields, stack_id INTEGER, call_id INTEGER);
CREATE TABLE t_aggregate(script, name, kind, unit, key, stack_id INTEGER, count, sum, min, max, histogram);
CREATE TABLE t_provider(provider, event, records, id);
CREATE VIEW meta AS SELECT key, value FROM t_meta;
CREATE VIEW notes AS SELECT source, text FROM t_note;
CREATE VIEW processes AS
SELECT pid, parent_pid, name AS process, path, command_line, start_ns, end_ns, exit_code FROM t_process;
CREATE VIEW threads AS
SELECT p.pid, t.tid, p.name AS process, t.name, t.start_ns, t.end_ns
FROM t_thread t LEFT JOIN t_process p ON p.id = t.process_id;
CREATE VIEW modules AS
SELECT p.pid, p.name AS process, m.name AS module, m.path, l.base, m.size, m.version, l.load_ns, l.unload_ns,
       m.pdb_path, m.pdb_guid, m.pdb_age, m.symbols, m.symbols_note
FROM t_module m LEFT JOIN t_load l ON l.module_id = m.id LEFT JOIN t_process p ON p.id = l.process_id;
CREATE VIEW frames AS
SELECT s.id AS stack_id, j.key AS depth, m.name AS module, n.name AS function, source.path AS file, f.line,
       f.inlined, f.rva
FROM t_stack s CROSS JOIN json_each(s.frames) j CROSS JOIN t_frame f ON f.id = j.value
LEFT JOIN t_module m ON m.id = f.module_id LEFT JOIN t_function n ON n.id = f.function_id
LEFT JOIN t_file source ON source.id = f.file_id;
CREATE VIEW stacks AS SELECT id AS stack_id, json_array_length(frames) AS depth, truncated FROM t_stack;
CREATE VIEW probes AS
SELECT module, function, status, reason, calls, total_ns, self_ns, kept, skipped, lost, inlined_sites, rva,
       min_ns, max_ns, histogram, folded_with, overhead_ns, self_overhead_ns, cost_ns
FROM t_probe;
CREATE VIEW calls AS
SELECT c.id, r.module, r.function, p.pid, t.tid, c.start_ns, c.duration_ns,
       CASE c.outcome WHEN 0 THEN 'returned' WHEN 1 THEN 'unwound' ELSE 'unfinished' END AS outcome,
       c.parent_id, c.stack_id, coalesce(c.fields, '{}') AS fields, c.overhead_ns
FROM t_call c LEFT JOIN t_probe r ON r.id = c.probe_id LEFT JOIN t_thread t ON t.id = c.thread_id
LEFT JOIN t_process p ON p.id = t.process_id;
CREATE VIEW samples AS
SELECT x.time_ns, p.pid, t.tid, p.name AS process, m.name AS module, n.name AS function, x.weight_ns,
       x.stack_id, x.call_id
FROM t_sample x LEFT JOIN t_thread t ON t.id = x.thread_id LEFT JOIN t_process p ON p.id = t.process_id
LEFT JOIN t_stack s ON s.id = x.stack_id LEFT JOIN t_frame f ON f.id = s.leaf_id
LEFT JOIN t_module m ON m.id = f.module_id LEFT JOIN t_function n ON n.id = f.function_id;
CREATE VIEW waits AS
SELECT p.pid, t.tid, x.start_ns, x.duration_ns, x.ready_ns, x.reason, x.stack_id, w.tid AS waker_tid,
       x.waker_stack_id, x.call_id, p.name AS process, x.estimated
FROM t_wait x LEFT JOIN t_thread t ON t.id = x.thread_id LEFT JOIN t_process p ON p.id = t.process_id
LEFT JOIN t_thread w ON w.id = x.waker_thread_id;
CREATE VIEW file_io AS
SELECT x.time_ns, p.pid, t.tid, p.name AS process, x.op, f.path, x.bytes, x.duration_ns, x.stack_id, x.offset,
       x.status, x.call_id
FROM t_file_io x LEFT JOIN t_thread t ON t.id = x.thread_id LEFT JOIN t_process p ON p.id = t.process_id
LEFT JOIN t_file f ON f.id = x.file_id;
CREATE VIEW disk_io AS
SELECT x.time_ns, p.pid, t.tid, p.name AS process, x.op, f.path, x.bytes, x.duration_ns, x.stack_id, x.offset,
       x.service_ns, x.disk, x.call_id
FROM t_disk_io x LEFT JOIN t_thread t ON t.id = x.thread_id LEFT JOIN t_process p ON p.id = t.process_id
LEFT JOIN t_file f ON f.id = x.file_id;
CREATE VIEW counters AS
SELECT x.time_ns, p.pid, t.tid, p.name AS process, x.kind, x.name, x.value, m.name AS module,
       n.name AS function, x.stack_id, x.call_id
FROM t_counter x LEFT JOIN t_thread t ON t.id = x.thread_id LEFT JOIN t_process p ON p.id = t.process_id
LEFT JOIN t_stack s ON s.id = x.stack_id LEFT JOIN t_frame f ON f.id = s.leaf_id
LEFT JOIN t_module m ON m.id = f.module_id LEFT JOIN t_function n ON n.id = f.function_id;
CREATE VIEW memory AS
SELECT x.time_ns, p.pid, t.tid, p.name AS process, x.kind, x.bytes, x.address, f.path, x.duration_ns,
       x.stack_id, x.call_id
FROM t_memory x LEFT JOIN t_thread t ON t.id = x.thread_id LEFT JOIN t_process p ON p.id = x.process_id
LEFT JOIN t_file f ON f.id = x.file_id;
CREATE VIEW exceptions AS
SELECT x.time_ns, p.pid, t.tid, p.name AS process, x.type, x.message, x.stack_id, x.call_id
FROM t_exception x LEFT JOIN t_thread t ON t.id = x.thread_id LEFT JOIN t_process p ON p.id = t.process_id;
CREATE VIEW events AS
SELECT x.time_ns, p.pid, t.tid, x.name, x.fields, p.name AS process, x.stack_id, x.call_id
FROM t_event x LEFT JOIN t_thread t ON t.id = x.thread_id LEFT JOIN t_process p ON p.id = t.process_id;
CREATE VIEW aggregates AS
SELECT name, key, count, sum, min, max, script, kind, unit, stack_id, histogram FROM t_aggregate;
CREATE VIEW providers AS SELECT provider, event, records, id FROM t_provider;
COMMIT;
