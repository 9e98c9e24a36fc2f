-- A trace. The views are the public API and keep working in every release; the t_* tables are private.
-- Times are ns from the trace's start. Only what stock SQLite 3.40 understands may appear here.
-- A new table or column needs a format version that is not released yet (format.h). Older traces then get it
-- from upgrade.h: empty, null, or with its DEFAULT.
-- An id that queries join on is typed INTEGER, or SQLite cannot index it for the join and scans instead.
-- In a large table of frames, calls, samples, waits, I/O or events, the writer chooses the columns'
-- order and DEFAULTs (lean_table.h), so an INSERT into one names every column.

CREATE TABLE t_meta(key TEXT PRIMARY KEY, value);
-- What was recorded at all, so that "none happened" can be told from "nobody looked".
CREATE TABLE t_source(name TEXT PRIMARY KEY);
-- Missing or doubtful data. A report shows the notes of each source it reads, and those of 'all'.
CREATE TABLE t_note(source TEXT NOT NULL, text TEXT NOT NULL);

-- One row for each lifetime, since Windows reuses ids.
CREATE TABLE t_process(id INTEGER PRIMARY KEY, pid, parent_pid, name, path, command_line, start_ns, end_ns,
                       exit_code);
CREATE TABLE t_thread(id INTEGER PRIMARY KEY, process_id, tid, name, start_ns, end_ns);
-- symbols: 'pdb', 'coff', 'exports', 'jit', 'given' (names came with the input) or 'none'.
-- The last sentence of symbols_note, which many modules share, is in t_advice.
CREATE TABLE t_module(id INTEGER PRIMARY KEY, name, path, size, timestamp, checksum, version,
                      pdb_path, pdb_guid, pdb_age, symbols, symbols_note, advice_id INTEGER);
CREATE TABLE t_advice(id INTEGER PRIMARY KEY, text);
CREATE TABLE t_load(process_id, module_id INTEGER, base, load_ns, unload_ns);

CREATE TABLE t_function(id INTEGER PRIMARY KEY, module_id, name);
-- parameters is "(int, char *)". overloaded: its module has another function of that name, with other types.
CREATE TABLE t_parameters(function_id INTEGER PRIMARY KEY, parameters, overloaded);
CREATE TABLE t_file(id INTEGER PRIMARY KEY, path);
-- One row with inlined = 0 for each distinct address, and one with inlined = 1 for each function
-- inlined there. rva is the whole address when module_id is null. A return address (is_return) is
-- looked up one byte earlier. guessed: the frame that it called has no unwind data.
CREATE TABLE t_frame(id INTEGER PRIMARY KEY, module_id, rva, is_return, inlined, function_id, file_id, line,
                     guessed DEFAULT 0);
-- Where the function starts, by its unwind data, for a frame that has no name.
CREATE TABLE t_unnamed_frame(frame_id INTEGER PRIMARY KEY, entry_rva);
-- frames is a JSON array of t_frame ids, leaf first. truncated: the root is missing.
-- With a base_id it is only the array's start. The rest is the last `shared` characters of that earlier, whole one.
CREATE TABLE t_stack(id INTEGER PRIMARY KEY, leaf_id, frames, truncated, base_id INTEGER, shared);

-- histogram is a JSON array of [from_ns, below_ns, calls]. overhead_ns and self_overhead_ns are the
-- parts of total_ns and self_ns that probes themselves took; own_overhead_ns is the part of every
-- duration that this probe took, and cost_ns what one call of it cost the program. unmatched is how
-- many of the skipped calls a condition turned down. sum_ns adds up every duration without its overhead,
-- whereas total_ns leaves out recursive calls: those made inside another call of the same probe.
-- active is a JSON array of the [from_ns, to_ns] in which it saw every call that began, and active_ns their sum.
CREATE TABLE t_probe(id INTEGER PRIMARY KEY, module, function, rva, status, reason, calls, total_ns, self_ns,
                     min_ns, max_ns, histogram, kept, skipped, lost, inlined_sites, folded_with,
                     overhead_ns, self_overhead_ns, own_overhead_ns, cost_ns, unmatched, sum_ns, untimed,
                     module_path, active, active_ns, inlined_hits, only_counted DEFAULT 0, sampled_error_ns);
-- In order of start. outcome: 0 returned, 1 unwound, 2 unfinished, 3 hit. weight is how many calls the row stands for.
-- callees_ns is the time of the probed calls directly inside it, kept or not, without their overhead.
-- skips_callers: it was made directly inside a probed call that was not kept, and so is not its parent.
CREATE TABLE t_call(id INTEGER PRIMARY KEY, probe_id, thread_id, start_ns, duration_ns, overhead_ns, outcome,
                    parent_id INTEGER, stack_id INTEGER, fields, weight, callees_ns, is_recursive,
                    skips_callers);

-- stack_base tells one fiber of a thread from another; null where the source does not know it.
CREATE TABLE t_sample(time_ns, thread_id, weight_ns, stack_id INTEGER, stack_base, call_id INTEGER, cpu);
-- Where a call has no room for the weights of its samples, the view `samples` shows these rows in their place:
-- each sample with what is left of its weight, and what was cut off, whose unclipped_ns is null.
CREATE TABLE t_sample_part(time_ns, thread_id, weight_ns, stack_id INTEGER, call_id INTEGER, cpu, unclipped_ns);
-- All of t_sample again, summed by stack, or else empty. Several rows may have one stack. Bit N of thread_bits
-- is the thread whose id is 64 * thread_word + N. squares is the sum of each weight squared.
CREATE TABLE t_sample_total(stack_id INTEGER, thread_word, thread_bits, samples, weight_ns, squares, first_ns,
                            last_ns);
-- ready_ns is how long the thread, once woken, waited for a CPU; duration_ns does not include it.
-- unfinished: --locks saw it still under way at the end, when holder_thread_id had the object.
CREATE TABLE t_wait(thread_id, start_ns, duration_ns, ready_ns, reason, stack_id INTEGER, waker_thread_id,
                    waker_stack_id INTEGER, estimated, stack_base, call_id INTEGER, object_id INTEGER,
                    holder_thread_id, unfinished);
-- What a wait was for. label is its address, handle or thread id; name is that of the global at rva.
CREATE TABLE t_object(id INTEGER PRIMARY KEY, kind, label, module_id, rva, name);
CREATE TABLE t_file_io(time_ns, thread_id, op, file_id, bytes, offset, duration_ns, status, stack_id INTEGER,
                       call_id INTEGER);
CREATE TABLE t_disk_io(time_ns, thread_id, op, file_id, bytes, offset, duration_ns, service_ns, disk,
                       stack_id INTEGER, call_id INTEGER);
-- kind: 'sample' (value events, at stack_id), 'switch' (value events during the run that ended at
-- time_ns) or 'branch' (a call or jump in a last-branch record; stack_id is its target, then its source).
CREATE TABLE t_counter(time_ns, thread_id, kind, name, value, stack_id INTEGER, call_id INTEGER);
-- kind is a change ('hard_fault', 'reserve', 'commit', 'decommit', 'release') or a level: a process's
-- 'working_set', 'private', 'virtual', 'peak_working_set' and 'peak_private', and with no process
-- 'machine_free', 'machine_standby' and 'machine_modified'.
CREATE TABLE t_memory(time_ns, process_id, thread_id, kind, bytes, address, file_id, duration_ns,
                      stack_id INTEGER, call_id INTEGER);
CREATE TABLE t_exception(time_ns, thread_id, type, message, stack_id INTEGER, call_id INTEGER);
-- An ETW event has a form in place of a name, and its fields are the numbers that the form lacks: a blob whose
-- hexadecimal digits continue the JSON array '[0', with A to F for ',', ',0', '[', ']', '-' and '.'.
-- process_id is for one that has no thread, and activity_id names a t_event_text.
-- repeats has three characters for each of the next events that has no row. With A, B and C their code points less
-- one, it is the event of A rows earlier again, B * 127 + C ticks after time_ns.
CREATE TABLE t_event(time_ns, thread_id, name, fields, stack_id INTEGER, call_id INTEGER, form_id INTEGER,
                     process_id, activity_id, repeats, tick_ns);
-- pieces is a JSON object whose keys and values, joined, are an event's JSON. A key stands for itself, N for the
-- value at that place of the event's array, 1000 + N for that value as an address, -N for the t_event_text whose
-- id is at that place, and 0 for nothing.
CREATE TABLE t_event_form(id INTEGER PRIMARY KEY, provider, event_id, opcode, name, pieces);
-- A blob stands for a JSON string of its bytes in lower-case hexadecimal.
CREATE TABLE t_event_text(id INTEGER PRIMARY KEY, text);
-- kind: 'count', 'sum', 'min', 'max' or 'histogram': the figure the script asked for. unit: 'ns',
-- 'bytes' or null. histogram is as in t_probe.
CREATE TABLE t_aggregate(script, name, kind, unit, key, stack_id INTEGER, count, sum, min, max, histogram);
-- id is what the records themselves say: 'kernel/0xGROUP/OPCODE', 'GUID/type=OPCODE' or 'GUID/id=EVENT'.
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
       m.pdb_path, m.pdb_guid, m.pdb_age, m.symbols,
       m.symbols_note || coalesce((SELECT text FROM t_advice WHERE id = m.advice_id), '') AS symbols_note
FROM t_module m LEFT JOIN t_load l ON l.module_id = m.id LEFT JOIN t_process p ON p.id = l.process_id;

CREATE VIEW frames AS
SELECT s.id AS stack_id, j.key AS depth, m.name AS module, n.name AS function, source.path AS file, f.line,
       f.inlined, f.rva, a.parameters, u.entry_rva, f.guessed
FROM t_stack s CROSS JOIN json_each(iif(s.base_id IS NULL, s.frames,
    s.frames || (SELECT substr(b.frames, -s.shared) FROM t_stack b WHERE b.id = s.base_id))) j
CROSS JOIN t_frame f ON f.id = j.value
LEFT JOIN t_module m ON m.id = f.module_id LEFT JOIN t_function n ON n.id = f.function_id
LEFT JOIN t_file source ON source.id = f.file_id LEFT JOIN t_parameters a ON a.function_id = f.function_id
LEFT JOIN t_unnamed_frame u ON u.frame_id = f.id AND f.function_id IS NULL;

CREATE VIEW stacks AS
SELECT id AS stack_id, json_array_length(iif(s.base_id IS NULL, s.frames,
    s.frames || (SELECT substr(b.frames, -s.shared) FROM t_stack b WHERE b.id = s.base_id))) AS depth, truncated
FROM t_stack s;

CREATE VIEW probes AS
SELECT module, function, status, reason, calls, total_ns, self_ns, kept, skipped, lost, inlined_sites, rva,
       min_ns, max_ns, histogram, folded_with, overhead_ns, self_overhead_ns, cost_ns, unmatched, untimed,
       active, active_ns, inlined_hits, only_counted, sampled_error_ns
FROM t_probe;

-- Format 1 has no weights. Past a probe's limit it kept only the slowest calls, at least 10 of them, and it
-- does not say whether the limit or a condition left calls out. Under --last there was no limit.
CREATE VIEW calls AS
SELECT c.id, r.module, r.function, p.pid, t.tid, c.start_ns, c.duration_ns,
       CASE c.outcome WHEN 0 THEN 'returned' WHEN 1 THEN 'unwound' WHEN 3 THEN 'hit' ELSE 'unfinished' END
       AS outcome,
       c.parent_id, c.stack_id, coalesce(c.fields, '{}') AS fields, c.overhead_ns,
       coalesce(c.weight, CASE WHEN r.skipped = 0 OR r.kept <= 10
                               OR 'window_start_ns' IN (SELECT key FROM t_meta) THEN 1 END) AS weight,
       max(c.duration_ns - c.overhead_ns - c.callees_ns, 0) AS self_ns
FROM t_call c LEFT JOIN t_probe r ON r.id = c.probe_id LEFT JOIN t_thread t ON t.id = c.thread_id
LEFT JOIN t_process p ON p.id = t.process_id;

CREATE VIEW samples AS
SELECT x.time_ns, p.pid, t.tid, p.name AS process, m.name AS module, n.name AS function, x.weight_ns,
       x.stack_id, x.call_id, x.cpu, x.unclipped_ns
FROM (SELECT time_ns, thread_id, weight_ns, stack_id, call_id, cpu, weight_ns AS unclipped_ns FROM t_sample
      WHERE call_id IS NULL OR call_id NOT IN (SELECT call_id FROM t_sample_part WHERE unclipped_ns NOT NULL)
      UNION ALL SELECT * FROM t_sample_part) x
LEFT JOIN t_thread t ON t.id = x.thread_id LEFT JOIN t_process p ON p.id = t.process_id
LEFT JOIN t_stack s ON s.id = x.stack_id LEFT JOIN t_frame f ON f.id = s.leaf_id
LEFT JOIN t_module m ON m.id = f.module_id LEFT JOIN t_function n ON n.id = f.function_id;

CREATE VIEW waits AS
SELECT p.pid, t.tid, x.start_ns, x.duration_ns, x.ready_ns, x.reason, x.stack_id, w.tid AS waker_tid,
       x.waker_stack_id, x.call_id, p.name AS process, x.estimated, coalesce(o.name, o.label) AS object
FROM t_wait x LEFT JOIN t_thread t ON t.id = x.thread_id LEFT JOIN t_process p ON p.id = t.process_id
LEFT JOIN t_thread w ON w.id = x.waker_thread_id LEFT JOIN t_object o ON o.id = x.object_id;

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
SELECT r.time_ns + iif(j.key, (unicode(substr(r.repeats, j.key * 3 - 1, 1)) * 127 +
                               unicode(substr(r.repeats, j.key * 3, 1)) - 128) * r.tick_ns, 0) AS time_ns,
       p.pid, t.tid, coalesce(k.name, x.name) AS name,
       iif(k.id IS NULL, x.fields,
           (SELECT group_concat(m.key || CASE WHEN m.atom = 0 THEN ''
                WHEN m.atom > 1000 THEN printf('"0x%llx"', v.list ->> (m.atom - 1000))
                WHEN m.atom > 0 THEN v.list -> m.atom
                ELSE (SELECT iif(typeof(text) = 'blob', '"' || lower(hex(text)) || '"', text) FROM t_event_text
                      WHERE id = v.list ->> -m.atom) END, '')
            FROM (SELECT '[0' || replace(replace(replace(replace(replace(replace(hex(x.fields),
                  'A', ','), 'B', ',0'), 'C', '['), 'D', ']'), 'E', '-'), 'F', '.') || ']' AS list) v
            CROSS JOIN json_each(k.pieces) m)) AS fields,
       p.name AS process, x.stack_id, x.call_id, k.provider, k.event_id,
       (SELECT text FROM t_event_text WHERE id = x.activity_id) AS activity_id
FROM t_event r CROSS JOIN json_each('[0' || replace(hex(zeroblob(length(r.repeats) / 3)), '00', ',0') || ']') j
CROSS JOIN t_event x ON x.rowid = r.rowid - iif(j.key, unicode(substr(r.repeats, j.key * 3 - 2, 1)) - 1, 0)
LEFT JOIN t_event_form k ON k.id = x.form_id LEFT JOIN t_thread t ON t.id = x.thread_id
LEFT JOIN t_process p ON p.id = coalesce(t.process_id, x.process_id);

CREATE VIEW aggregates AS
SELECT name, key, count, sum, min, max, script, kind, unit, stack_id, histogram FROM t_aggregate;

CREATE VIEW providers AS SELECT provider, event, records, id FROM t_provider;
