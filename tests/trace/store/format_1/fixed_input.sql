BEGIN TRANSACTION;
CREATE TABLE t_meta(key TEXT PRIMARY KEY, value);
INSERT INTO t_meta VALUES('format_version',1);
INSERT INTO t_meta VALUES('sampler','etw');
INSERT INTO t_meta VALUES('duration_ns',9002);
INSERT INTO t_meta VALUES('lost_events',6);
CREATE TABLE t_source(name TEXT PRIMARY KEY);
INSERT INTO t_source VALUES('samples');
INSERT INTO t_source VALUES('waits');
INSERT INTO t_source VALUES('calls');
INSERT INTO t_source VALUES('events');
INSERT INTO t_source VALUES('aggregates');
INSERT INTO t_source VALUES('file_io');
INSERT INTO t_source VALUES('disk_io');
INSERT INTO t_source VALUES('counters');
INSERT INTO t_source VALUES('memory');
INSERT INTO t_source VALUES('exceptions');
CREATE TABLE t_note(source TEXT NOT NULL, text TEXT NOT NULL);
INSERT INTO t_note VALUES('disk_io','One disk was not traced.');
CREATE TABLE t_process(id INTEGER PRIMARY KEY, pid, parent_pid, name, path, command_line, start_ns, end_ns, exit_code);
INSERT INTO t_process VALUES(1,100,99,'game.exe','C:\Game\Game.exe','game --fast',1,9002,3);
CREATE TABLE t_thread(id INTEGER PRIMARY KEY, process_id, tid, name, start_ns, end_ns);
INSERT INTO t_thread VALUES(1,1,101,NULL,2,NULL);
INSERT INTO t_thread VALUES(2,1,102,'Saver',3,9001);
CREATE TABLE t_module(id INTEGER PRIMARY KEY, name, path, size, timestamp, checksum, version,
                      pdb_path, pdb_guid, pdb_age, symbols, symbols_note);
INSERT INTO t_module VALUES(1,'vendor.dll','C:\Game\Vendor.dll',20480,NULL,NULL,'2.1',NULL,NULL,NULL,'none',NULL);
INSERT INTO t_module VALUES(2,'game.exe','game.exe',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'given',NULL);
CREATE TABLE t_load(process_id, module_id, base, load_ns, unload_ns);
INSERT INTO t_load VALUES(1,1,5368709120,4,9000);
CREATE TABLE t_function(id INTEGER PRIMARY KEY, module_id, name);
INSERT INTO t_function VALUES(1,2,'parse');
INSERT INTO t_function VALUES(2,2,'frame');
CREATE TABLE t_file(id INTEGER PRIMARY KEY, path);
INSERT INTO t_file VALUES(1,'C:\src\parse.c');
INSERT INTO t_file VALUES(2,'C:\src\game.c');
INSERT INTO t_file VALUES(3,'C:\a.txt');
INSERT INTO t_file VALUES(4,'C:\b.txt');
CREATE TABLE t_frame(id INTEGER PRIMARY KEY, module_id, rva, is_return, inlined, function_id, file_id, line);
INSERT INTO t_frame VALUES(1,2,NULL,0,0,1,1,12);
INSERT INTO t_frame VALUES(2,2,NULL,0,0,2,2,34);
INSERT INTO t_frame VALUES(3,1,4112,0,0,NULL,NULL,NULL);
INSERT INTO t_frame VALUES(4,1,8224,1,0,NULL,NULL,NULL);
CREATE TABLE t_stack(id INTEGER PRIMARY KEY, leaf_id, frames, truncated);
INSERT INTO t_stack VALUES(1,1,'[1,2]',0);
INSERT INTO t_stack VALUES(2,3,'[3,4]',1);
CREATE TABLE t_probe(id INTEGER PRIMARY KEY, module, function, rva, status, reason, calls, total_ns, self_ns,
                     min_ns, max_ns, histogram, kept, skipped, lost, inlined_sites, folded_with,
                     overhead_ns, self_overhead_ns, own_overhead_ns, cost_ns);
INSERT INTO t_probe VALUES(1,'game.exe','frame',12288,'active',NULL,3,2400,1800,600,1000,'[[512,1024,3]]',2,1,0,4,'frame2',30,20,10,40);
INSERT INTO t_probe VALUES(2,'game.exe','tiny',0,'refused','too short',0,0,0,0,0,NULL,0,0,0,0,NULL,0,0,0,0);
CREATE TABLE t_call(id INTEGER PRIMARY KEY, probe_id, thread_id, start_ns, duration_ns, overhead_ns, outcome,
                    parent_id, stack_id, fields);
INSERT INTO t_call VALUES(1,1,1,100,1000,50,0,NULL,1,'{"n":1}');
INSERT INTO t_call VALUES(2,1,1,200,600,10,1,1,NULL,NULL);
CREATE TABLE t_sample(time_ns, thread_id, weight_ns, stack_id, stack_base, call_id);
INSERT INTO t_sample VALUES(110,1,111,1,NULL,1);
INSERT INTO t_sample VALUES(120,2,121,2,NULL,NULL);
CREATE TABLE t_wait(thread_id, start_ns, duration_ns, ready_ns, reason, stack_id, waker_thread_id,
                    waker_stack_id, estimated, stack_base, call_id);
INSERT INTO t_wait VALUES(1,210,211,212,'UserRequest',1,2,2,1,NULL,2);
CREATE TABLE t_file_io(time_ns, thread_id, op, file_id, bytes, offset, duration_ns, status, stack_id, call_id);
INSERT INTO t_file_io VALUES(410,1,'read',3,411,412,413,3221225524,1,2);
CREATE TABLE t_disk_io(time_ns, thread_id, op, file_id, bytes, offset, duration_ns, service_ns, disk, stack_id, call_id);
INSERT INTO t_disk_io VALUES(510,1,'write',4,511,512,514,513,5,1,2);
CREATE TABLE t_counter(time_ns, thread_id, kind, name, value, stack_id, call_id);
INSERT INTO t_counter VALUES(610,1,'sample','CacheMisses',611,1,2);
CREATE TABLE t_memory(time_ns, process_id, thread_id, kind, bytes, address, file_id, duration_ns, stack_id, call_id);
INSERT INTO t_memory VALUES(710,1,1,'hard_fault',711,713,3,712,1,2);
CREATE TABLE t_exception(time_ns, thread_id, type, message, stack_id, call_id);
INSERT INTO t_exception VALUES(790,1,'std::runtime_error','no such level',1,2);
CREATE TABLE t_event(time_ns, thread_id, name, fields, stack_id, call_id);
INSERT INTO t_event VALUES(310,1,'loaded','{"level":"café"}',1,2);
CREATE TABLE t_aggregate(script, name, kind, unit, key, stack_id, count, sum, min, max, histogram);
INSERT INTO t_aggregate VALUES('opens.lua','open_ns','histogram','ns','a.txt',1,2,7.5,1,6.5,'[[1,8,2]]');
CREATE TABLE t_provider(provider, event, records, id);
INSERT INTO t_provider VALUES('Kernel/Thread','CSwitch',8,'kernel/0x05/36');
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
