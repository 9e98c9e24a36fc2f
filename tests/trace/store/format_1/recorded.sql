PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE t_meta(key TEXT PRIMARY KEY, value);
INSERT INTO t_meta VALUES('format_version',1);
INSERT INTO t_meta VALUES('machine','EXAMPLE');
INSERT INTO t_meta VALUES('machine.memory_bytes',17179869184);
INSERT INTO t_meta VALUES('machine.cpu','Example CPU');
INSERT INTO t_meta VALUES('machine.cpus',2);
INSERT INTO t_meta VALUES('machine.os','Windows 6.1.7601 on Wine 8.0');
INSERT INTO t_meta VALUES('label.commit','abc123');
INSERT INTO t_meta VALUES('sampler','user');
INSERT INTO t_meta VALUES('sampler.rate_hz',20);
INSERT INTO t_meta VALUES('command_line','frame_hitch.exe');
INSERT INTO t_meta VALUES('start_time','2026-12-29T09:41:03.361Z');
INSERT INTO t_meta VALUES('probes.pause_ns',1234632);
INSERT INTO t_meta VALUES('probes.install_ns',300922900);
INSERT INTO t_meta VALUES('exit_code',0);
INSERT INTO t_meta VALUES('sampler.reached_hz',20);
INSERT INTO t_meta VALUES('sampler.held_ns',1203554900);
INSERT INTO t_meta VALUES('duration_ns',4111574700);
INSERT INTO t_meta VALUES('lost_events',0);
CREATE TABLE t_source(name TEXT PRIMARY KEY);
INSERT INTO t_source VALUES('calls');
INSERT INTO t_source VALUES('samples');
INSERT INTO t_source VALUES('waits');
INSERT INTO t_source VALUES('aggregates');
INSERT INTO t_source VALUES('events');
CREATE TABLE t_note(source TEXT NOT NULL, text TEXT NOT NULL);
CREATE TABLE t_process(id INTEGER PRIMARY KEY, pid, parent_pid, name, path, command_line, start_ns, end_ns,
                       exit_code);
INSERT INTO t_process VALUES(1,384,356,'frame_hitch.exe','C:\demo\frame_hitch.exe','frame_hitch.exe',NULL,4103457600,0);
CREATE TABLE t_thread(id INTEGER PRIMARY KEY, process_id, tid, name, start_ns, end_ns);
INSERT INTO t_thread VALUES(1,1,388,NULL,NULL,4103660400);
INSERT INTO t_thread VALUES(2,1,404,NULL,203743800,4103660400);
INSERT INTO t_thread VALUES(3,1,408,NULL,1379216900,4088586300);
CREATE TABLE t_module(id INTEGER PRIMARY KEY, name, path, size, timestamp, checksum, version,
                      pdb_path, pdb_guid, pdb_age, symbols, symbols_note);
INSERT INTO t_module VALUES(1,'frame_hitch.exe','C:\demo\frame_hitch.exe',405504,1798536634,NULL,NULL,'C:\demo\frame_hitch.pdb','821746FA-48A8-F99C-4C4C-44205044422E',1,'pdb',NULL);
INSERT INTO t_module VALUES(2,'ntdll.dll','C:\windows\system32\ntdll.dll',3543040,1676758571,3727477,'6.1.7601.24059',NULL,NULL,NULL,'exports','It was linked without a PDB. Build it with /Zi /DEBUG:FULL, or with -g -gcodeview -Wl,--pdb=.');
INSERT INTO t_module VALUES(3,'kernel32.dll','C:\windows\system32\kernel32.dll',1658880,1676758571,2178382,'10.0.18362.1350',NULL,NULL,NULL,'exports','It was linked without a PDB. Build it with /Zi /DEBUG:FULL, or with -g -gcodeview -Wl,--pdb=.');
INSERT INTO t_module VALUES(4,'kernelbase.dll','C:\windows\system32\kernelbase.dll',6180864,1676758571,6656349,NULL,NULL,NULL,NULL,'exports','It was linked without a PDB. Build it with /Zi /DEBUG:FULL, or with -g -gcodeview -Wl,--pdb=.');
INSERT INTO t_module VALUES(5,'msvcrt.dll','C:\windows\system32\msvcrt.dll',3371008,1676758571,3610835,'7.0.2600.2180',NULL,NULL,NULL,'exports','It was linked without a PDB. Build it with /Zi /DEBUG:FULL, or with -g -gcodeview -Wl,--pdb=.');
INSERT INTO t_module VALUES(6,'sonde-agent.dll','C:\demo\sonde\sonde-agent.dll',1114112,1798536534,NULL,NULL,'sonde-agent.pdb','9E7E92B3-0502-439C-4C4C-44205044422E',1,'none','Not looked for: no stack passes through it.');
CREATE TABLE t_load(process_id, module_id INTEGER, base, load_ns, unload_ns);
INSERT INTO t_load VALUES(1,4,2063597568,NULL,NULL);
INSERT INTO t_load VALUES(1,3,2069889024,NULL,NULL);
INSERT INTO t_load VALUES(1,1,5368709120,NULL,NULL);
INSERT INTO t_load VALUES(1,2,6174015488,NULL,NULL);
INSERT INTO t_load VALUES(1,6,6442450944,190082800,NULL);
INSERT INTO t_load VALUES(1,5,9263644672,11794800,NULL);
CREATE TABLE t_function(id INTEGER PRIMARY KEY, module_id, name);
INSERT INTO t_function VALUES(1,1,'__mingw_pformat');
INSERT INTO t_function VALUES(2,1,'__mingw_vfprintf');
INSERT INTO t_function VALUES(3,1,'fprintf');
INSERT INTO t_function VALUES(4,1,'write_config');
INSERT INTO t_function VALUES(5,1,'main');
INSERT INTO t_function VALUES(6,1,'mainCRTStartup');
INSERT INTO t_function VALUES(7,1,'checksum_bodies');
INSERT INTO t_function VALUES(8,1,'render');
INSERT INTO t_function VALUES(9,1,'frame');
INSERT INTO t_function VALUES(10,1,'simulate');
INSERT INTO t_function VALUES(11,1,'autosave_thread');
INSERT INTO t_function VALUES(12,1,'compress_save');
INSERT INTO t_function VALUES(13,1,'lock_world');
INSERT INTO t_function VALUES(14,1,'__mingw_vsscanf');
INSERT INTO t_function VALUES(15,1,'sscanf');
INSERT INTO t_function VALUES(16,1,'parse_config');
INSERT INTO t_function VALUES(17,1,'open_or_exit');
INSERT INTO t_function VALUES(18,2,'NtGetNlsSectionPtr');
INSERT INTO t_function VALUES(19,2,'LdrInitializeThunk');
INSERT INTO t_function VALUES(20,2,'NtQuerySystemInformation');
INSERT INTO t_function VALUES(21,2,'RtlQueryDynamicTimeZoneInformation');
INSERT INTO t_function VALUES(22,2,'NtWriteFile');
INSERT INTO t_function VALUES(23,2,'RtlUserThreadStart');
INSERT INTO t_function VALUES(24,2,'RtlLeaveCriticalSection');
INSERT INTO t_function VALUES(25,2,'NtClose');
INSERT INTO t_function VALUES(26,2,'NtWaitForMultipleObjects');
INSERT INTO t_function VALUES(27,2,'NtWaitForAlertByThreadId');
INSERT INTO t_function VALUES(28,2,'RtlWaitOnAddress');
INSERT INTO t_function VALUES(29,2,'RtlpWaitForCriticalSection');
INSERT INTO t_function VALUES(30,2,'RtlEnterCriticalSection');
INSERT INTO t_function VALUES(31,2,'RtlAllocateHeap');
INSERT INTO t_function VALUES(32,2,'NtCreateFile');
INSERT INTO t_function VALUES(33,3,'BaseThreadInitThunk');
INSERT INTO t_function VALUES(34,4,'GetDynamicTimeZoneInformation');
INSERT INTO t_function VALUES(35,4,'WriteFile');
INSERT INTO t_function VALUES(36,4,'CloseHandle');
INSERT INTO t_function VALUES(37,4,'WaitForSingleObject');
INSERT INTO t_function VALUES(38,4,'CreateFileW');
INSERT INTO t_function VALUES(39,5,'_write');
INSERT INTO t_function VALUES(40,5,'fputc');
INSERT INTO t_function VALUES(41,5,'_unlock');
INSERT INTO t_function VALUES(42,5,'_close');
INSERT INTO t_function VALUES(43,5,'fclose');
INSERT INTO t_function VALUES(44,5,'malloc');
INSERT INTO t_function VALUES(45,5,'_errno');
INSERT INTO t_function VALUES(46,5,'_wsopen');
INSERT INTO t_function VALUES(47,5,'_wfsopen');
INSERT INTO t_function VALUES(48,5,'_fsopen');
INSERT INTO t_function VALUES(49,5,'fopen');
INSERT INTO t_function VALUES(50,5,'_tolower_l');
INSERT INTO t_function VALUES(51,5,'_strtoi64_l');
INSERT INTO t_function VALUES(52,5,'strtoul');
CREATE TABLE t_file(id INTEGER PRIMARY KEY, path);
INSERT INTO t_file VALUES(1,'C:\include\stdio.h');
INSERT INTO t_file VALUES(2,'C:\demo\frame_hitch.c');
CREATE TABLE t_frame(id INTEGER PRIMARY KEY, module_id, rva, is_return, inlined, function_id, file_id, line);
INSERT INTO t_frame VALUES(1,2,55620,0,0,18,NULL,NULL);
INSERT INTO t_frame VALUES(2,2,228915,1,0,NULL,NULL,NULL);
INSERT INTO t_frame VALUES(3,2,217445,1,0,19,NULL,NULL);
INSERT INTO t_frame VALUES(4,2,57924,0,0,20,NULL,NULL);
INSERT INTO t_frame VALUES(5,2,413674,1,0,21,NULL,NULL);
INSERT INTO t_frame VALUES(6,4,201169,1,0,34,NULL,NULL);
INSERT INTO t_frame VALUES(7,4,225508,1,0,NULL,NULL,NULL);
INSERT INTO t_frame VALUES(8,4,249445,1,0,NULL,NULL,NULL);
INSERT INTO t_frame VALUES(9,2,182772,1,0,NULL,NULL,NULL);
INSERT INTO t_frame VALUES(10,2,202702,1,0,NULL,NULL,NULL);
INSERT INTO t_frame VALUES(11,2,203873,1,0,NULL,NULL,NULL);
INSERT INTO t_frame VALUES(12,2,203602,1,0,NULL,NULL,NULL);
INSERT INTO t_frame VALUES(13,2,217782,1,0,19,NULL,NULL);
INSERT INTO t_frame VALUES(14,2,60452,0,0,22,NULL,NULL);
INSERT INTO t_frame VALUES(15,4,133952,1,0,35,NULL,NULL);
INSERT INTO t_frame VALUES(16,5,131463,1,0,39,NULL,NULL);
INSERT INTO t_frame VALUES(17,5,132038,1,0,NULL,NULL,NULL);
INSERT INTO t_frame VALUES(18,5,142160,1,0,40,NULL,NULL);
INSERT INTO t_frame VALUES(19,1,35504,1,0,1,NULL,NULL);
INSERT INTO t_frame VALUES(20,1,9549,1,0,2,NULL,NULL);
INSERT INTO t_frame VALUES(21,1,6756,1,0,3,1,361);
INSERT INTO t_frame VALUES(22,1,6378,1,0,4,2,32);
INSERT INTO t_frame VALUES(23,1,6009,1,0,5,2,103);
INSERT INTO t_frame VALUES(24,1,5038,1,0,NULL,NULL,NULL);
INSERT INTO t_frame VALUES(25,1,5350,1,0,6,NULL,NULL);
INSERT INTO t_frame VALUES(26,3,163401,1,0,33,NULL,NULL);
INSERT INTO t_frame VALUES(27,2,384168,1,0,23,NULL,NULL);
INSERT INTO t_frame VALUES(28,2,381644,0,0,24,NULL,NULL);
INSERT INTO t_frame VALUES(29,5,172653,1,0,41,NULL,NULL);
INSERT INTO t_frame VALUES(30,5,142133,1,0,40,NULL,NULL);
INSERT INTO t_frame VALUES(31,1,35394,0,0,1,NULL,NULL);
INSERT INTO t_frame VALUES(32,2,53956,0,0,25,NULL,NULL);
INSERT INTO t_frame VALUES(33,4,368629,1,0,36,NULL,NULL);
INSERT INTO t_frame VALUES(34,5,109565,1,0,42,NULL,NULL);
INSERT INTO t_frame VALUES(35,5,134687,1,0,NULL,NULL,NULL);
INSERT INTO t_frame VALUES(36,5,134933,1,0,43,NULL,NULL);
INSERT INTO t_frame VALUES(37,1,5914,0,0,8,2,89);
INSERT INTO t_frame VALUES(38,1,5478,1,0,9,2,98);
INSERT INTO t_frame VALUES(39,1,6135,1,0,5,2,113);
INSERT INTO t_frame VALUES(40,1,5930,0,0,8,2,89);
INSERT INTO t_frame VALUES(41,1,5908,0,0,8,2,89);
INSERT INTO t_frame VALUES(42,1,5816,0,0,10,2,83);
INSERT INTO t_frame VALUES(43,1,5473,1,0,9,2,97);
INSERT INTO t_frame VALUES(44,1,5947,0,0,8,2,89);
INSERT INTO t_frame VALUES(45,1,5941,0,0,8,2,89);
INSERT INTO t_frame VALUES(46,1,5839,0,0,10,2,83);
INSERT INTO t_frame VALUES(47,1,5919,0,0,8,2,89);
INSERT INTO t_frame VALUES(48,1,5792,0,0,10,2,83);
INSERT INTO t_frame VALUES(49,2,60388,0,0,26,NULL,NULL);
INSERT INTO t_frame VALUES(50,4,480592,1,0,NULL,NULL,NULL);
INSERT INTO t_frame VALUES(51,4,482382,1,0,37,NULL,NULL);
INSERT INTO t_frame VALUES(52,1,6461,1,0,11,2,53);
INSERT INTO t_frame VALUES(53,1,6837,0,0,12,2,48);
INSERT INTO t_frame VALUES(54,1,6540,1,0,11,2,56);
INSERT INTO t_frame VALUES(55,1,6826,0,0,12,2,48);
INSERT INTO t_frame VALUES(56,1,6804,0,0,12,2,48);
INSERT INTO t_frame VALUES(57,1,6768,0,0,12,2,47);
INSERT INTO t_frame VALUES(58,2,60292,0,0,27,NULL,NULL);
INSERT INTO t_frame VALUES(59,2,378072,1,0,28,NULL,NULL);
INSERT INTO t_frame VALUES(60,2,378793,1,0,29,NULL,NULL);
INSERT INTO t_frame VALUES(61,2,380641,1,0,30,NULL,NULL);
INSERT INTO t_frame VALUES(62,1,5521,1,0,13,2,63);
INSERT INTO t_frame VALUES(63,1,5436,1,0,9,2,93);
INSERT INTO t_frame VALUES(64,2,166048,0,0,NULL,NULL,NULL);
INSERT INTO t_frame VALUES(65,2,171148,1,0,31,NULL,NULL);
INSERT INTO t_frame VALUES(66,5,154922,1,0,44,NULL,NULL);
INSERT INTO t_frame VALUES(67,1,16117,1,0,NULL,NULL,NULL);
INSERT INTO t_frame VALUES(68,1,25992,1,0,14,NULL,NULL);
INSERT INTO t_frame VALUES(69,1,6708,1,0,15,1,294);
INSERT INTO t_frame VALUES(70,1,5677,1,0,16,2,74);
INSERT INTO t_frame VALUES(71,1,5462,1,0,9,2,95);
INSERT INTO t_frame VALUES(72,1,25971,0,0,14,NULL,NULL);
INSERT INTO t_frame VALUES(73,5,82033,0,0,45,NULL,NULL);
INSERT INTO t_frame VALUES(74,1,11549,1,0,NULL,NULL,NULL);
INSERT INTO t_frame VALUES(75,1,5795,0,0,10,2,83);
INSERT INTO t_frame VALUES(76,1,6561,1,0,11,2,53);
INSERT INTO t_frame VALUES(77,1,6832,0,0,12,2,48);
INSERT INTO t_frame VALUES(78,1,6815,0,0,12,2,48);
INSERT INTO t_frame VALUES(79,2,54212,0,0,32,NULL,NULL);
INSERT INTO t_frame VALUES(80,4,100132,1,0,38,NULL,NULL);
INSERT INTO t_frame VALUES(81,5,120345,1,0,NULL,NULL,NULL);
INSERT INTO t_frame VALUES(82,5,121084,1,0,46,NULL,NULL);
INSERT INTO t_frame VALUES(83,5,141081,1,0,47,NULL,NULL);
INSERT INTO t_frame VALUES(84,5,141525,1,0,48,NULL,NULL);
INSERT INTO t_frame VALUES(85,5,141631,1,0,49,NULL,NULL);
INSERT INTO t_frame VALUES(86,1,5569,1,0,16,2,68);
INSERT INTO t_frame VALUES(87,1,25968,0,0,14,NULL,NULL);
INSERT INTO t_frame VALUES(88,1,10108,0,0,NULL,NULL,NULL);
INSERT INTO t_frame VALUES(89,1,19114,1,0,NULL,NULL,NULL);
INSERT INTO t_frame VALUES(90,1,5925,0,0,8,2,89);
INSERT INTO t_frame VALUES(91,1,16179,0,0,NULL,NULL,NULL);
INSERT INTO t_frame VALUES(92,5,350947,0,0,NULL,NULL,NULL);
INSERT INTO t_frame VALUES(93,5,167882,1,0,NULL,NULL,NULL);
INSERT INTO t_frame VALUES(94,5,57469,1,0,50,NULL,NULL);
INSERT INTO t_frame VALUES(95,5,342164,1,0,51,NULL,NULL);
INSERT INTO t_frame VALUES(96,5,343244,1,0,52,NULL,NULL);
INSERT INTO t_frame VALUES(97,1,20704,1,0,NULL,NULL,NULL);
INSERT INTO t_frame VALUES(98,4,99136,0,0,38,NULL,NULL);
INSERT INTO t_frame VALUES(99,1,6313,1,0,4,2,30);
INSERT INTO t_frame VALUES(100,1,5536,0,0,16,2,67);
INSERT INTO t_frame VALUES(101,1,5914,0,1,7,2,41);
INSERT INTO t_frame VALUES(102,1,5930,0,1,7,2,41);
INSERT INTO t_frame VALUES(103,1,5908,0,1,7,2,41);
INSERT INTO t_frame VALUES(104,1,5947,0,1,7,2,40);
INSERT INTO t_frame VALUES(105,1,5941,0,1,7,2,41);
INSERT INTO t_frame VALUES(106,1,5919,0,1,7,2,41);
INSERT INTO t_frame VALUES(107,1,6837,0,1,7,2,41);
INSERT INTO t_frame VALUES(108,1,6826,0,1,7,2,41);
INSERT INTO t_frame VALUES(109,1,6804,0,1,7,2,41);
INSERT INTO t_frame VALUES(110,1,6832,0,1,7,2,41);
INSERT INTO t_frame VALUES(111,1,6815,0,1,7,2,41);
INSERT INTO t_frame VALUES(112,1,5569,1,1,17,2,21);
INSERT INTO t_frame VALUES(113,1,5925,0,1,7,2,41);
INSERT INTO t_frame VALUES(114,1,6313,1,1,17,2,21);
CREATE TABLE t_stack(id INTEGER PRIMARY KEY, leaf_id, frames, truncated);
INSERT INTO t_stack VALUES(1,1,'[1,2,3]',0);
INSERT INTO t_stack VALUES(2,4,'[4,5,6,7,8,9,10,11,12,13]',0);
INSERT INTO t_stack VALUES(3,14,'[14,15,16,17,18,19,20,21,22,23,24,25,26,27]',0);
INSERT INTO t_stack VALUES(4,28,'[28,29,30,19,20,21,22,23,24,25,26,27]',0);
INSERT INTO t_stack VALUES(5,31,'[31,20,21,22,23,24,25,26,27]',0);
INSERT INTO t_stack VALUES(6,32,'[32,33,34,35,36,23,24,25,26,27]',0);
INSERT INTO t_stack VALUES(7,101,'[101,37,38,39,24,25,26,27]',0);
INSERT INTO t_stack VALUES(8,102,'[102,40,38,39,24,25,26,27]',0);
INSERT INTO t_stack VALUES(9,103,'[103,41,38,39,24,25,26,27]',0);
INSERT INTO t_stack VALUES(10,42,'[42,43,39,24,25,26,27]',0);
INSERT INTO t_stack VALUES(11,104,'[104,44,38,39,24,25,26,27]',0);
INSERT INTO t_stack VALUES(12,105,'[105,45,38,39,24,25,26,27]',0);
INSERT INTO t_stack VALUES(13,46,'[46,43,39,24,25,26,27]',0);
INSERT INTO t_stack VALUES(14,106,'[106,47,38,39,24,25,26,27]',0);
INSERT INTO t_stack VALUES(15,48,'[48,43,39,24,25,26,27]',0);
INSERT INTO t_stack VALUES(16,49,'[49,50,51,52,26,27]',0);
INSERT INTO t_stack VALUES(17,107,'[107,53,54,26,27]',0);
INSERT INTO t_stack VALUES(18,108,'[108,55,54,26,27]',0);
INSERT INTO t_stack VALUES(19,109,'[109,56,54,26,27]',0);
INSERT INTO t_stack VALUES(20,57,'[57,54,26,27]',0);
INSERT INTO t_stack VALUES(21,58,'[58,59,60,61,62,63,39,24,25,26,27]',0);
INSERT INTO t_stack VALUES(22,64,'[64,65,66,67,68,69,70,71,39,24,25,26,27]',0);
INSERT INTO t_stack VALUES(23,72,'[72,69,70,71,39,24,25,26,27]',0);
INSERT INTO t_stack VALUES(24,73,'[73,74,68,69,70,71,39,24,25,26,27]',0);
INSERT INTO t_stack VALUES(25,75,'[75,43,39,24,25,26,27]',0);
INSERT INTO t_stack VALUES(26,49,'[49,50,51,76,26,27]',0);
INSERT INTO t_stack VALUES(27,110,'[110,77,54,26,27]',0);
INSERT INTO t_stack VALUES(28,111,'[111,78,54,26,27]',0);
INSERT INTO t_stack VALUES(29,79,'[79,80,81,82,83,84,85,112,86,71,39,24,25,26,27]',0);
INSERT INTO t_stack VALUES(30,87,'[87,69,70,71,39,24,25,26,27]',0);
INSERT INTO t_stack VALUES(31,88,'[88,89,68,69,70,71,39,24,25,26,27]',0);
INSERT INTO t_stack VALUES(32,113,'[113,90,38,39,24,25,26,27]',0);
INSERT INTO t_stack VALUES(33,91,'[91,68,69,70,71,39,24,25,26,27]',0);
INSERT INTO t_stack VALUES(34,92,'[92,93,94,95,96,97,68,69,70,71,39,24,25,26,27]',0);
INSERT INTO t_stack VALUES(35,98,'[98,81,82,83,84,85,114,99,23,24,25,26,27]',0);
INSERT INTO t_stack VALUES(36,100,'[100,71,39,24,25,26,27]',0);
INSERT INTO t_stack VALUES(37,98,'[98,81,82,83,84,85,112,86,71,39,24,25,26,27]',0);
CREATE TABLE t_probe(id INTEGER PRIMARY KEY, module, function, rva, status, reason, calls, total_ns, self_ns,
                     min_ns, max_ns, histogram, kept, skipped, lost, inlined_sites, folded_with,
                     overhead_ns, self_overhead_ns, own_overhead_ns, cost_ns);
INSERT INTO t_probe VALUES(1,'kernelbase.dll','CreateFileW',99136,'active',NULL,4,8156334,8156334,65252,4556222,'[[60299,66999,1],[1393578,1500776,1],[1929569,2143966,1],[4287932,4716725,1]]',4,0,0,0,NULL,82,82,10,86949);
INSERT INTO t_probe VALUES(2,'frame_hitch.exe','frame',5424,'active',NULL,600,2655027580,2206894042,868386,300840159,'[[857586,964785,376],[964785,1071983,12],[1071983,1179181,6],[1179181,1286380,5],[1286380,1393578,5],[1393578,1500776,3],[1500776,1607974,2],[1715173,1929569,2],[1929569,2143966,4],[2143966,2358363,3],[2358363,2572759,4],[2572759,2787156,5],[2787156,3001552,3],[3001552,3215949,6],[3215949,3430345,4],[3430345,3859139,13],[3859139,4287932,12],[4287932,4716725,5],[4716725,5145518,12],[5145518,5574311,8],[5574311,6003105,4],[6003105,6431898,2],[6431898,6860691,5],[6860691,7718277,9],[7718277,8575864,8],[8575864,9433450,32],[9433450,10291036,9],[10291036,11148623,4],[11148623,12006209,7],[12863796,13721382,5],[13721382,15436555,8],[15436555,17151727,5],[17151727,18866900,3],[18866900,20582073,2],[20582073,22297246,1],[22297246,24012418,1],[24012418,25727591,2],[246984875,274427638,1],[274427638,301870402,2]]',3,597,0,0,NULL,80939,26095,10,169);
INSERT INTO t_probe VALUES(3,'frame_hitch.exe','parse_config',5536,'active',NULL,3,448133538,444533427,124585475,170183665,'[[123492437,137213819,1],[150935201,164656583,1],[164656583,178377965,1]]',3,0,0,0,NULL,54844,54783,10,6639);
INSERT INTO t_probe VALUES(4,'frame_hitch.exe','compress_save',6768,'active',NULL,3,386426313,386426313,101502198,143757298,'[[96049673,102910364,1],[137213819,150935201,2]]',3,0,0,0,NULL,61,61,10,1766809);
CREATE TABLE t_call(id INTEGER PRIMARY KEY, probe_id, thread_id, start_ns, duration_ns, overhead_ns, outcome,
                    parent_id INTEGER, stack_id INTEGER, fields);
INSERT INTO t_call VALUES(1,1,1,535384696,4556222,20,0,NULL,35,'{"path":"frame_hitch.cfg"}');
INSERT INTO t_call VALUES(2,2,1,1995234500,300840137,43037,0,NULL,NULL,'{"number":200}');
INSERT INTO t_call VALUES(3,4,3,1995360776,141166806,20,0,NULL,NULL,NULL);
INSERT INTO t_call VALUES(4,3,1,2141826605,153364387,29940,0,2,36,'{"ret":5759527}');
INSERT INTO t_call VALUES(5,1,1,2141848016,1396815,20,0,4,37,'{"path":"frame_hitch.cfg"}');
INSERT INTO t_call VALUES(6,4,3,2900329980,101502199,20,0,NULL,NULL,NULL);
INSERT INTO t_call VALUES(7,2,1,2901203085,277803350,18070,0,NULL,NULL,'{"number":400}');
INSERT INTO t_call VALUES(8,3,1,3007395146,170183665,14130,0,7,36,'{"ret":5759527}');
INSERT INTO t_call VALUES(9,1,1,3007465759,2138043,20,0,8,37,'{"path":"frame_hitch.cfg"}');
INSERT INTO t_call VALUES(10,4,3,3815885443,143757300,20,0,NULL,NULL,NULL);
INSERT INTO t_call VALUES(11,2,1,3827339292,257824860,13621,0,NULL,NULL,'{"number":600}');
INSERT INTO t_call VALUES(12,3,1,3959694700,124585476,10774,0,11,36,'{"ret":5759527}');
INSERT INTO t_call VALUES(13,1,1,3959705741,65252,20,0,12,37,'{"path":"frame_hitch.cfg"}');
CREATE TABLE t_sample(time_ns, thread_id, weight_ns, stack_id INTEGER, stack_base, call_id INTEGER);
INSERT INTO t_sample VALUES(5208400,1,50000000,1,1179648,NULL);
INSERT INTO t_sample VALUES(50258100,1,45049700,2,1179648,NULL);
INSERT INTO t_sample VALUES(571522600,1,53829850,3,1179648,NULL);
INSERT INTO t_sample VALUES(605497200,1,33974600,3,1179648,NULL);
INSERT INTO t_sample VALUES(667431700,1,61934500,3,1179648,NULL);
INSERT INTO t_sample VALUES(719244900,1,51813200,3,1179648,NULL);
INSERT INTO t_sample VALUES(766733100,1,47488200,3,1179648,NULL);
INSERT INTO t_sample VALUES(821646400,1,54913300,4,1179648,NULL);
INSERT INTO t_sample VALUES(850552200,1,28905800,3,1179648,NULL);
INSERT INTO t_sample VALUES(904279200,1,53727000,3,1179648,NULL);
INSERT INTO t_sample VALUES(959269600,1,54990400,3,1179648,NULL);
INSERT INTO t_sample VALUES(1015777900,1,56508300,3,1179648,NULL);
INSERT INTO t_sample VALUES(1069723600,1,53945700,3,1179648,NULL);
INSERT INTO t_sample VALUES(1131930800,1,62207200,3,1179648,NULL);
INSERT INTO t_sample VALUES(1175183600,1,43252800,3,1179648,NULL);
INSERT INTO t_sample VALUES(1203238100,1,28054500,5,1179648,NULL);
INSERT INTO t_sample VALUES(1373357300,1,170119200,3,1179648,NULL);
INSERT INTO t_sample VALUES(1400284400,1,26927100,6,1179648,NULL);
INSERT INTO t_sample VALUES(1463340000,1,63055600,7,1179648,NULL);
INSERT INTO t_sample VALUES(1535476700,1,72136700,8,1179648,NULL);
INSERT INTO t_sample VALUES(1557508100,1,22031400,9,1179648,NULL);
INSERT INTO t_sample VALUES(1571692700,1,14184600,10,1179648,NULL);
INSERT INTO t_sample VALUES(1647838600,1,76145900,11,1179648,NULL);
INSERT INTO t_sample VALUES(1654832900,1,6994300,12,1179648,NULL);
INSERT INTO t_sample VALUES(1655196200,1,363300,12,1179648,NULL);
INSERT INTO t_sample VALUES(1704064900,1,48868700,13,1179648,NULL);
INSERT INTO t_sample VALUES(1755255600,1,51190700,14,1179648,NULL);
INSERT INTO t_sample VALUES(1830116100,1,74860500,12,1179648,NULL);
INSERT INTO t_sample VALUES(1867307200,1,37191100,10,1179648,NULL);
INSERT INTO t_sample VALUES(1912716600,1,45409400,8,1179648,NULL);
INSERT INTO t_sample VALUES(1959115700,1,46399100,15,1179648,NULL);
INSERT INTO t_sample VALUES(2028498200,3,67600150,17,293928960,3);
INSERT INTO t_sample VALUES(2063424700,3,34926500,18,293928960,3);
INSERT INTO t_sample VALUES(2123815800,3,60391100,19,293928960,3);
INSERT INTO t_sample VALUES(2195401900,1,58897700,22,1179648,4);
INSERT INTO t_sample VALUES(2212248300,1,16846400,23,1179648,4);
INSERT INTO t_sample VALUES(2255467300,1,43219000,24,1179648,4);
INSERT INTO t_sample VALUES(2381627000,1,126159700,25,1179648,NULL);
INSERT INTO t_sample VALUES(2431206600,1,49579600,14,1179648,NULL);
INSERT INTO t_sample VALUES(2467350300,1,36143700,10,1179648,NULL);
INSERT INTO t_sample VALUES(2495433900,1,28083600,11,1179648,NULL);
INSERT INTO t_sample VALUES(2587531600,1,92097700,12,1179648,NULL);
INSERT INTO t_sample VALUES(2638442200,1,50910600,10,1179648,NULL);
INSERT INTO t_sample VALUES(2684165100,1,45722900,9,1179648,NULL);
INSERT INTO t_sample VALUES(2729521200,1,45356100,8,1179648,NULL);
INSERT INTO t_sample VALUES(2747652500,1,18131300,11,1179648,NULL);
INSERT INTO t_sample VALUES(2797708700,1,50056200,8,1179648,NULL);
INSERT INTO t_sample VALUES(2811285600,1,13576900,13,1179648,NULL);
INSERT INTO t_sample VALUES(2869530300,1,58244700,25,1179648,NULL);
INSERT INTO t_sample VALUES(2939536800,3,50399500,27,293928960,6);
INSERT INTO t_sample VALUES(2950388600,3,10851800,28,293928960,6);
INSERT INTO t_sample VALUES(3009048000,1,69758850,29,1179648,9);
INSERT INTO t_sample VALUES(3058656600,1,49608600,30,1179648,8);
INSERT INTO t_sample VALUES(3101728600,1,43072000,31,1179648,8);
INSERT INTO t_sample VALUES(3154540700,1,52812100,23,1179648,8);
INSERT INTO t_sample VALUES(3209570100,1,55029400,10,1179648,NULL);
INSERT INTO t_sample VALUES(3250521000,1,40950900,7,1179648,NULL);
INSERT INTO t_sample VALUES(3307389300,1,56868300,9,1179648,NULL);
INSERT INTO t_sample VALUES(3359336800,1,51947500,14,1179648,NULL);
INSERT INTO t_sample VALUES(3401327600,1,41990800,7,1179648,NULL);
INSERT INTO t_sample VALUES(3455318000,1,53990400,8,1179648,NULL);
INSERT INTO t_sample VALUES(3513645000,1,58327000,8,1179648,NULL);
INSERT INTO t_sample VALUES(3562804800,1,49159800,11,1179648,NULL);
INSERT INTO t_sample VALUES(3603192100,1,40387300,32,1179648,NULL);
INSERT INTO t_sample VALUES(3653319000,1,50126900,14,1179648,NULL);
INSERT INTO t_sample VALUES(3700275000,1,46956000,12,1179648,NULL);
INSERT INTO t_sample VALUES(3751846500,1,51571500,32,1179648,NULL);
INSERT INTO t_sample VALUES(3807257300,1,55410800,9,1179648,NULL);
INSERT INTO t_sample VALUES(3852224000,3,49005000,18,293928960,10);
INSERT INTO t_sample VALUES(3911840600,3,59616600,28,293928960,10);
INSERT INTO t_sample VALUES(3984819700,1,56810050,33,1179648,12);
INSERT INTO t_sample VALUES(4007740900,1,22921200,30,1179648,12);
INSERT INTO t_sample VALUES(4066960200,1,59219300,34,1179648,12);
CREATE TABLE t_wait(thread_id, start_ns, duration_ns, ready_ns, reason, stack_id INTEGER, waker_thread_id,
                    waker_stack_id INTEGER, estimated, stack_base, call_id INTEGER);
INSERT INTO t_wait VALUES(3,1479369000,531529050,NULL,'UserRequest',16,NULL,NULL,1,293928960,NULL);
INSERT INTO t_wait VALUES(1,2014423100,177388500,NULL,'WrAlertByThreadId',21,NULL,NULL,1,1179648,2);
INSERT INTO t_wait VALUES(3,2179232500,760304300,NULL,'UserRequest',26,NULL,NULL,1,293928960,NULL);
INSERT INTO t_wait VALUES(1,2935523800,69758850,NULL,'WrAlertByThreadId',21,NULL,NULL,1,1179648,7);
INSERT INTO t_wait VALUES(3,3007552200,844671800,NULL,'UserRequest',26,NULL,NULL,1,293928960,NULL);
INSERT INTO t_wait VALUES(1,3851396500,120752350,NULL,'WrAlertByThreadId',21,NULL,NULL,1,1179648,11);
INSERT INTO t_wait VALUES(3,3984442800,88371750,NULL,'UserRequest',26,NULL,NULL,1,293928960,NULL);
CREATE TABLE t_file_io(time_ns, thread_id, op, file_id, bytes, offset, duration_ns, status, stack_id INTEGER,
                       call_id INTEGER);
CREATE TABLE t_disk_io(time_ns, thread_id, op, file_id, bytes, offset, duration_ns, service_ns, disk,
                       stack_id INTEGER, call_id INTEGER);
CREATE TABLE t_counter(time_ns, thread_id, kind, name, value, stack_id INTEGER, call_id INTEGER);
CREATE TABLE t_memory(time_ns, process_id, thread_id, kind, bytes, address, file_id, duration_ns,
                      stack_id INTEGER, call_id INTEGER);
CREATE TABLE t_exception(time_ns, thread_id, type, message, stack_id INTEGER, call_id INTEGER);
CREATE TABLE t_event(time_ns, thread_id, name, fields, stack_id INTEGER, call_id INTEGER);
INSERT INTO t_event VALUES(2141791139,3,'saved','{"ns":141166816}',20,NULL);
INSERT INTO t_event VALUES(3001848028,3,'saved','{"ns":101502199}',20,NULL);
INSERT INTO t_event VALUES(3959661969,3,'saved','{"ns":143757297}',20,NULL);
CREATE TABLE t_aggregate(script, name, kind, unit, key, stack_id INTEGER, count, sum, min, max, histogram);
INSERT INTO t_aggregate VALUES('watch','opens','count',NULL,'frame_hitch.cfg',NULL,4,NULL,NULL,NULL,NULL);
INSERT INTO t_aggregate VALUES('watch','open_ns','histogram','ns',NULL,NULL,4,8156330,65251,4556221,'[[32768,65536,1],[1048576,2097152,1],[2097152,4194304,1],[4194304,8388608,1]]');
INSERT INTO t_aggregate VALUES('watch','slowest_ns','max','ns',NULL,35,1,4556221,4556221,4556221,NULL);
INSERT INTO t_aggregate VALUES('watch','slowest_ns','max','ns',NULL,37,3,3600109,65251,2138043,NULL);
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
