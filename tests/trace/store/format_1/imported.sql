PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE t_meta(key TEXT PRIMARY KEY, value);
INSERT INTO t_meta VALUES('format_version',1);
INSERT INTO t_meta VALUES('start_time','2024-01-01T00:00:00.000Z');
INSERT INTO t_meta VALUES('duration_ns',810000);
INSERT INTO t_meta VALUES('sampler','etw');
INSERT INTO t_meta VALUES('machine.os','Windows 10.0.22631');
INSERT INTO t_meta VALUES('machine.cpus',4);
INSERT INTO t_meta VALUES('machine.cpu_mhz',3000);
INSERT INTO t_meta VALUES('machine.bits',64);
INSERT INTO t_meta VALUES('import.files','sample.etl');
INSERT INTO t_meta VALUES('import.stamp','2800-4acf6aa2');
INSERT INTO t_meta VALUES('lost_events',0);
CREATE TABLE t_source(name TEXT PRIMARY KEY);
INSERT INTO t_source VALUES('samples');
INSERT INTO t_source VALUES('waits');
INSERT INTO t_source VALUES('file_io');
INSERT INTO t_source VALUES('disk_io');
INSERT INTO t_source VALUES('counters');
INSERT INTO t_source VALUES('memory');
INSERT INTO t_source VALUES('exceptions');
INSERT INTO t_source VALUES('events');
INSERT INTO t_source VALUES('providers');
CREATE TABLE t_note(source TEXT NOT NULL, text TEXT NOT NULL);
INSERT INTO t_note VALUES('all','halves of stacks that the recording refers to but does not hold: 1.');
INSERT INTO t_note VALUES('samples','samples that came without a stack, and so have no callers: 1.');
INSERT INTO t_note VALUES('events','events with fields that could not be read: 1.');
CREATE TABLE t_process(id INTEGER PRIMARY KEY, pid, parent_pid, name, path, command_line, start_ns, end_ns,
                       exit_code);
INSERT INTO t_process VALUES(1,100,4,'app.exe','C:\App.exe','app --fast',NULL,NULL,NULL);
INSERT INTO t_process VALUES(2,200,4,'other.exe','\Device\HarddiskVolume10\other.exe','other --secret',NULL,NULL,NULL);
INSERT INTO t_process VALUES(3,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
CREATE TABLE t_thread(id INTEGER PRIMARY KEY, process_id, tid, name, start_ns, end_ns);
INSERT INTO t_thread VALUES(1,1,104,'main',NULL,NULL);
INSERT INTO t_thread VALUES(2,1,108,NULL,NULL,NULL);
INSERT INTO t_thread VALUES(3,2,204,NULL,NULL,NULL);
INSERT INTO t_thread VALUES(4,3,0,NULL,NULL,NULL);
CREATE TABLE t_module(id INTEGER PRIMARY KEY, name, path, size, timestamp, checksum, version,
                      pdb_path, pdb_guid, pdb_age, symbols, symbols_note);
INSERT INTO t_module VALUES(1,'app.exe','C:\App.exe',4096,55,NULL,NULL,'app.pdb','00000007-0000-0000-0000-000000000000',3,'none','app.pdb (GUID 00000007-0000-0000-0000-000000000000 age 3) was not found. Pass its folder or symbol server with --symbols; for Windows'' own, --symbols microsoft.');
INSERT INTO t_module VALUES(2,'other.exe','\Device\HarddiskVolume10\other.exe',4096,NULL,NULL,NULL,NULL,NULL,NULL,'none','Its PDB is not known, and that build of its file was not found. Pass a folder that holds both with --symbols.');
INSERT INTO t_module VALUES(3,'nt.exe','\SystemRoot\nt.exe',4096,NULL,NULL,NULL,NULL,NULL,NULL,'none','Its PDB is not known, and that build of its file was not found. Pass a folder that holds both with --symbols.');
INSERT INTO t_module VALUES(4,'game.dll','C:\Game.dll',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'jit',NULL);
CREATE TABLE t_load(process_id, module_id INTEGER, base, load_ns, unload_ns);
INSERT INTO t_load VALUES(NULL,3,-8796093022208,NULL,NULL);
INSERT INTO t_load VALUES(1,1,4194304,NULL,NULL);
INSERT INTO t_load VALUES(2,2,4194304,NULL,NULL);
CREATE TABLE t_function(id INTEGER PRIMARY KEY, module_id, name);
INSERT INTO t_function VALUES(1,4,'Game.Level.Load');
CREATE TABLE t_file(id INTEGER PRIMARY KEY, path);
INSERT INTO t_file VALUES(1,'C:\däta.bin');
INSERT INTO t_file VALUES(2,'\\host\gone');
INSERT INTO t_file VALUES(3,'C:\big.pak');
INSERT INTO t_file VALUES(4,'C:\old.log');
CREATE TABLE t_frame(id INTEGER PRIMARY KEY, module_id, rva, is_return, inlined, function_id, file_id, line);
INSERT INTO t_frame VALUES(1,2,9,0,0,NULL,NULL,NULL);
INSERT INTO t_frame VALUES(2,2,8,1,0,NULL,NULL,NULL);
INSERT INTO t_frame VALUES(3,3,3,0,0,NULL,NULL,NULL);
INSERT INTO t_frame VALUES(4,1,10,1,0,NULL,NULL,NULL);
INSERT INTO t_frame VALUES(5,1,11,1,0,NULL,NULL,NULL);
INSERT INTO t_frame VALUES(6,3,1,0,0,NULL,NULL,NULL);
INSERT INTO t_frame VALUES(7,3,2,1,0,NULL,NULL,NULL);
INSERT INTO t_frame VALUES(8,1,20,0,0,NULL,NULL,NULL);
INSERT INTO t_frame VALUES(9,1,21,1,0,NULL,NULL,NULL);
INSERT INTO t_frame VALUES(10,1,22,1,0,NULL,NULL,NULL);
INSERT INTO t_frame VALUES(11,3,5,0,0,NULL,NULL,NULL);
INSERT INTO t_frame VALUES(12,3,6,1,0,NULL,NULL,NULL);
INSERT INTO t_frame VALUES(13,3,7,0,0,NULL,NULL,NULL);
INSERT INTO t_frame VALUES(14,1,12,1,0,NULL,NULL,NULL);
INSERT INTO t_frame VALUES(15,3,31,1,0,NULL,NULL,NULL);
INSERT INTO t_frame VALUES(16,1,32,1,0,NULL,NULL,NULL);
INSERT INTO t_frame VALUES(17,3,30,1,0,NULL,NULL,NULL);
INSERT INTO t_frame VALUES(18,2,33,1,0,NULL,NULL,NULL);
INSERT INTO t_frame VALUES(19,3,34,1,0,NULL,NULL,NULL);
INSERT INTO t_frame VALUES(20,1,40,1,0,NULL,NULL,NULL);
INSERT INTO t_frame VALUES(21,1,50,1,0,NULL,NULL,NULL);
INSERT INTO t_frame VALUES(22,1,51,1,0,NULL,NULL,NULL);
INSERT INTO t_frame VALUES(23,1,70,0,0,NULL,NULL,NULL);
INSERT INTO t_frame VALUES(24,1,62,1,0,NULL,NULL,NULL);
INSERT INTO t_frame VALUES(25,1,60,0,0,NULL,NULL,NULL);
INSERT INTO t_frame VALUES(26,4,4,1,0,1,NULL,NULL);
INSERT INTO t_frame VALUES(27,1,71,1,0,NULL,NULL,NULL);
INSERT INTO t_frame VALUES(28,1,80,1,0,NULL,NULL,NULL);
CREATE TABLE t_stack(id INTEGER PRIMARY KEY, leaf_id, frames, truncated);
INSERT INTO t_stack VALUES(1,1,'[1,2]',0);
INSERT INTO t_stack VALUES(2,3,'[3,4,5]',0);
INSERT INTO t_stack VALUES(3,6,'[6,7,4,5]',0);
INSERT INTO t_stack VALUES(4,8,'[8,9]',0);
INSERT INTO t_stack VALUES(5,8,'[8,10]',0);
INSERT INTO t_stack VALUES(6,8,'[8]',1);
INSERT INTO t_stack VALUES(7,11,'[11,12]',0);
INSERT INTO t_stack VALUES(8,13,'[13,14]',0);
INSERT INTO t_stack VALUES(9,15,'[15,16]',0);
INSERT INTO t_stack VALUES(10,17,'[17,18]',0);
INSERT INTO t_stack VALUES(11,19,'[19]',0);
INSERT INTO t_stack VALUES(12,20,'[20]',0);
INSERT INTO t_stack VALUES(13,21,'[21]',0);
INSERT INTO t_stack VALUES(14,22,'[22]',0);
INSERT INTO t_stack VALUES(15,23,'[23,24]',0);
INSERT INTO t_stack VALUES(16,25,'[25,24]',0);
INSERT INTO t_stack VALUES(17,26,'[26,27]',0);
INSERT INTO t_stack VALUES(18,28,'[28]',0);
CREATE TABLE t_probe(id INTEGER PRIMARY KEY, module, function, rva, status, reason, calls, total_ns, self_ns,
                     min_ns, max_ns, histogram, kept, skipped, lost, inlined_sites, folded_with,
                     overhead_ns, self_overhead_ns, own_overhead_ns, cost_ns);
CREATE TABLE t_call(id INTEGER PRIMARY KEY, probe_id, thread_id, start_ns, duration_ns, overhead_ns, outcome,
                    parent_id INTEGER, stack_id INTEGER, fields);
CREATE TABLE t_sample(time_ns, thread_id, weight_ns, stack_id INTEGER, stack_base, call_id INTEGER);
INSERT INTO t_sample VALUES(100000,1,500000,3,NULL,NULL);
INSERT INTO t_sample VALUES(100000,3,500000,1,NULL,NULL);
INSERT INTO t_sample VALUES(110000,1,500000,2,NULL,NULL);
INSERT INTO t_sample VALUES(130000,1,500000,4,NULL,NULL);
INSERT INTO t_sample VALUES(140000,1,500000,5,NULL,NULL);
INSERT INTO t_sample VALUES(150000,1,500000,6,NULL,NULL);
INSERT INTO t_sample VALUES(170000,4,2000000,7,NULL,NULL);
INSERT INTO t_sample VALUES(180000,2,2000000,8,NULL,NULL);
CREATE TABLE t_wait(thread_id, start_ns, duration_ns, ready_ns, reason, stack_id INTEGER, waker_thread_id,
                    waker_stack_id INTEGER, estimated, stack_base, call_id INTEGER);
INSERT INTO t_wait VALUES(1,200000,30000,5000,'UserRequest',9,3,10,0,NULL,NULL);
INSERT INTO t_wait VALUES(1,250000,0,10000,'Preempted',NULL,NULL,NULL,0,NULL,NULL);
INSERT INTO t_wait VALUES(2,260000,20000,1000,'DelayExecution',NULL,NULL,11,0,NULL,NULL);
INSERT INTO t_wait VALUES(1,310000,30000,NULL,'DelayExecution',NULL,NULL,NULL,0,NULL,NULL);
INSERT INTO t_wait VALUES(1,350000,0,2000,'Preempted',NULL,NULL,NULL,0,NULL,NULL);
INSERT INTO t_wait VALUES(1,352000,0,0,'Preempted',NULL,NULL,NULL,0,NULL,NULL);
INSERT INTO t_wait VALUES(1,353000,0,247000,'Preempted',NULL,NULL,NULL,0,NULL,NULL);
INSERT INTO t_wait VALUES(1,620000,190000,NULL,'UserRequest',NULL,NULL,NULL,0,NULL,NULL);
CREATE TABLE t_file_io(time_ns, thread_id, op, file_id, bytes, offset, duration_ns, status, stack_id INTEGER,
                       call_id INTEGER);
INSERT INTO t_file_io VALUES(400000,1,'create',1,NULL,NULL,1000,0,12,NULL);
INSERT INTO t_file_io VALUES(410000,1,'read',1,1000,512,5000,0,NULL,NULL);
INSERT INTO t_file_io VALUES(420000,1,'create',2,NULL,NULL,2000,3221225524,NULL,NULL);
INSERT INTO t_file_io VALUES(410000,2,'write',4,64,0,NULL,NULL,NULL,NULL);
CREATE TABLE t_disk_io(time_ns, thread_id, op, file_id, bytes, offset, duration_ns, service_ns, disk,
                       stack_id INTEGER, call_id INTEGER);
INSERT INTO t_disk_io VALUES(500000,1,'read',3,8192,65536,10000,10000,2,13,NULL);
INSERT INTO t_disk_io VALUES(505000,1,'write',3,8192,65536,8000,3000,2,NULL,NULL);
CREATE TABLE t_counter(time_ns, thread_id, kind, name, value, stack_id INTEGER, call_id INTEGER);
INSERT INTO t_counter VALUES(610000,1,'sample','CacheMisses',1000,16,NULL);
INSERT INTO t_counter VALUES(610000,1,'branch','lbr',1,15,NULL);
INSERT INTO t_counter VALUES(620000,1,'switch','Cycles',900,NULL,NULL);
INSERT INTO t_counter VALUES(620000,1,'switch','Instructions',300,NULL,NULL);
CREATE TABLE t_memory(time_ns, process_id, thread_id, kind, bytes, address, file_id, duration_ns,
                      stack_id INTEGER, call_id INTEGER);
INSERT INTO t_memory VALUES(515000,1,1,'hard_fault',4096,28672,3,5000,NULL,NULL);
INSERT INTO t_memory VALUES(530000,1,1,'commit',131072,65536,NULL,NULL,14,NULL);
INSERT INTO t_memory VALUES(540000,1,1,'release',131072,65536,NULL,NULL,NULL,NULL);
INSERT INTO t_memory VALUES(550000,1,NULL,'working_set',4096,NULL,NULL,NULL,NULL,NULL);
INSERT INTO t_memory VALUES(550000,1,NULL,'private',8192,NULL,NULL,NULL,NULL,NULL);
INSERT INTO t_memory VALUES(550000,1,NULL,'virtual',12288,NULL,NULL,NULL,NULL,NULL);
INSERT INTO t_memory VALUES(550000,NULL,NULL,'machine_free',12288,NULL,NULL,NULL,NULL,NULL);
INSERT INTO t_memory VALUES(550000,NULL,NULL,'machine_standby',32768,NULL,NULL,NULL,NULL,NULL);
INSERT INTO t_memory VALUES(550000,NULL,NULL,'machine_modified',16384,NULL,NULL,NULL,NULL,NULL);
CREATE TABLE t_exception(time_ns, thread_id, type, message, stack_id INTEGER, call_id INTEGER);
INSERT INTO t_exception VALUES(700000,2,'System.IOException','no disk',17,NULL);
CREATE TABLE t_event(time_ns, thread_id, name, fields, stack_id INTEGER, call_id INTEGER);
INSERT INTO t_event VALUES(800000,1,'Game/Frame','{"name":"\"a\"","points":[{"x":-1,"on":true},{"x":2,"on":false}],"none":[],"pair":[-1,3],"flags":"0xab","blob":"1e0f","user":"S-1-5-18","tag":"ok","load":1.5}',18,NULL);
INSERT INTO t_event VALUES(800100,1,'Game/Frame','{"name":"\"a\"","points":[{"x":-1,"on":true},{"x":null}]}',18,NULL);
CREATE TABLE t_aggregate(script, name, kind, unit, key, stack_id INTEGER, count, sum, min, max, histogram);
CREATE TABLE t_provider(provider, event, records, id);
INSERT INTO t_provider VALUES('Kernel/EventTrace','Header',1,'kernel/0x00/0');
INSERT INTO t_provider VALUES('KernelTraceControl/SysConfig','VolumeMapping',1,'9b79ee91-b5fd-41c0-a243-4248e266e9d0/type=35');
INSERT INTO t_provider VALUES('Kernel/Process','DCStart',2,'kernel/0x03/3');
INSERT INTO t_provider VALUES('Kernel/Thread','DCStart',3,'kernel/0x05/3');
INSERT INTO t_provider VALUES('KernelTraceControl/ImageID','ImageID',1,'b3e675d7-2554-4f18-830b-2762732560de/type=0');
INSERT INTO t_provider VALUES('KernelTraceControl/ImageID','DbgID_RSDS',1,'b3e675d7-2554-4f18-830b-2762732560de/type=36');
INSERT INTO t_provider VALUES('Kernel/Image','DCStart',3,'kernel/0x14/3');
INSERT INTO t_provider VALUES('Kernel/PerfInfo','CollectionStart',2,'kernel/0x0f/73');
INSERT INTO t_provider VALUES('Kernel/PerfInfo','Sample',9,'kernel/0x0f/46');
INSERT INTO t_provider VALUES('Kernel/StackWalk','Stack',15,'kernel/0x18/32');
INSERT INTO t_provider VALUES('Kernel/StackWalk','KeyUser',3,'kernel/0x18/38');
INSERT INTO t_provider VALUES('Kernel/StackWalk','KeyDelete',2,'kernel/0x18/35');
INSERT INTO t_provider VALUES('Kernel/PerfInfo','SetInterval',1,'kernel/0x0f/72');
INSERT INTO t_provider VALUES('Kernel/Thread','CSwitch',7,'kernel/0x05/36');
INSERT INTO t_provider VALUES('Kernel/Thread','ReadyThread',2,'kernel/0x05/50');
INSERT INTO t_provider VALUES('Kernel/Thread','CompactCSwitch',2,'kernel/0x05/37');
INSERT INTO t_provider VALUES('Kernel/FileIO','Create',2,'kernel/0x04/64');
INSERT INTO t_provider VALUES('Kernel/FileIO','OperationEnd',3,'kernel/0x04/76');
INSERT INTO t_provider VALUES('Kernel/FileIO','Read',1,'kernel/0x04/67');
INSERT INTO t_provider VALUES('Kernel/FileIO','Write',1,'kernel/0x04/68');
INSERT INTO t_provider VALUES('Kernel/FileIO','FileRundown',1,'kernel/0x04/36');
INSERT INTO t_provider VALUES('Kernel/FileIO','FileCreate',1,'kernel/0x04/32');
INSERT INTO t_provider VALUES('Kernel/DiskIO','ReadInit',1,'kernel/0x01/12');
INSERT INTO t_provider VALUES('Kernel/DiskIO','Read',1,'kernel/0x01/10');
INSERT INTO t_provider VALUES('Kernel/DiskIO','Write',1,'kernel/0x01/11');
INSERT INTO t_provider VALUES('Kernel/Memory','HardFault',1,'kernel/0x02/32');
INSERT INTO t_provider VALUES('Kernel/Memory','VirtualAlloc',1,'kernel/0x02/98');
INSERT INTO t_provider VALUES('Kernel/Memory','VirtualFree',1,'kernel/0x02/99');
INSERT INTO t_provider VALUES('Microsoft-Windows-Kernel-Memory','MemInfoWS',1,'d1d93ef7-e1f2-4f45-9943-03d245fe6c00/id=2');
INSERT INTO t_provider VALUES('Kernel/Memory','MemInfo',1,'kernel/0x02/112');
INSERT INTO t_provider VALUES('Kernel/PerfInfo','PMCConfig',1,'kernel/0x0f/48');
INSERT INTO t_provider VALUES('Kernel/PerfInfo','PMCSample',1,'kernel/0x0f/47');
INSERT INTO t_provider VALUES('Kernel/LastBranch','Record',1,'kernel/0x0c/32');
INSERT INTO t_provider VALUES('Microsoft-Windows-DotNETRuntime','Exception',1,'e13c0d23-ccbc-4e12-931b-d9cc2eee27e4/id=80');
INSERT INTO t_provider VALUES('Microsoft-Windows-DotNETRuntime','Stack',1,'e13c0d23-ccbc-4e12-931b-d9cc2eee27e4/id=82');
INSERT INTO t_provider VALUES('Microsoft-Windows-DotNETRuntimeRundown','MethodDCEnd',1,'a669021c-c450-4609-a035-5af59af4df18/id=144');
INSERT INTO t_provider VALUES('Microsoft-Windows-DotNETRuntimeRundown','ModuleDCEnd',1,'a669021c-c450-4609-a035-5af59af4df18/id=154');
INSERT INTO t_provider VALUES('Game','Frame',2,'11111111-2222-3333-4444-555555555555/id=0');
INSERT INTO t_provider VALUES('aaaaaaaa-2222-3333-4444-555555555555','id 7',1,'aaaaaaaa-2222-3333-4444-555555555555/id=7');
INSERT INTO t_provider VALUES('bbbbbbbb-2222-3333-4444-555555555555','type 8',1,'bbbbbbbb-2222-3333-4444-555555555555/type=8');
INSERT INTO t_provider VALUES('cccccccc-2222-3333-4444-555555555555','message 9',1,'cccccccc-2222-3333-4444-555555555555/message=9');
INSERT INTO t_provider VALUES('Kernel/0x1a','type 10',1,'kernel/0x1a/10');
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
