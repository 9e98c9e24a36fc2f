/* packed_sql.h: unpacks events, stacks and notes, as the views of schema.sql do. Reports do not use those
 * views, since a trace is untrusted and its views could do anything. */
#ifndef TRACE_STORE_PACKED_SQL_H
#define TRACE_STORE_PACKED_SQL_H

/* Of the t_event `x` and its t_event_form `k`. Queries are format strings, hence char(37) for a percent sign.
 */
#define SQL_EVENT_ROW                                                                                        \
    "x.thread_id, x.process_id, x.stack_id, coalesce(k.name, x.name) AS name, k.provider, k.event_id, "      \
    "k.opcode, (SELECT text FROM t_event_text WHERE id = x.activity_id) AS activity_id, "                    \
    "iif(k.id IS NULL, x.fields, (SELECT group_concat(m.key || CASE WHEN m.atom = 0 THEN '' "                \
    "WHEN m.atom > 1000 THEN printf('\"0x' || char(37) || 'llx\"', v.list ->> (m.atom - 1000)) "             \
    "WHEN m.atom > 0 THEN v.list -> m.atom "                                                                 \
    "ELSE (SELECT iif(typeof(text) = 'blob', '\"' || lower(hex(text)) || '\"', text) FROM t_event_text "     \
    "WHERE id = v.list ->> -m.atom) END, '') "                                                               \
    "FROM (SELECT '[0' || replace(replace(replace(replace(replace(replace(hex(x.fields), "                   \
    "'A', ','), 'B', ',0'), 'C', '['), 'D', ']'), 'E', '-'), 'F', '.') || ']' AS list) v "                   \
    "CROSS JOIN json_each(k.pieces) m)) AS fields"
#define SQL_EVENT_FORM " LEFT JOIN t_event_form k ON k.id = x.form_id"

/* Every event, with the one of `rows` that it is or repeats as `x`. event_rows.h has event_repeats(). */
#define SQL_EVENT_TIMES(columns, rows)                                                                       \
    "SELECT r.time_ns + coalesce((j.value >> 16) * r.tick_ns, 0) AS time_ns, " columns " FROM t_event r "    \
    "CROSS JOIN json_each(event_repeats(r.repeats)) j CROSS JOIN " rows                                      \
    " x ON x.rowid = r.rowid - (j.value & 65535)"

/* A table of all events. SQLite puts `fields` together again for each event, wherever a query names it. */
#define SQL_EVENTS "(" SQL_EVENT_TIMES(SQL_EVENT_ROW, "t_event") SQL_EVENT_FORM ")"

/* The time_ns, thread_id, process_id, stack_id and `columns` of the events that meet `condition`. Both may
 * use all of SQL_EVENTS but time_ns, and are worked out once for an event and all its repeats: a LIMIT keeps
 * SQLite from merging a subquery into the query around it. */
#define SQL_EVENTS_WHERE(condition, columns)                                                                 \
    "(" SQL_EVENT_TIMES("x.*",                                                                               \
                        "(SELECT rowid, thread_id, process_id, stack_id, " columns                           \
                        " FROM (SELECT * FROM (SELECT x.rowid AS rowid, " SQL_EVENT_ROW                      \
                        " FROM t_event x" SQL_EVENT_FORM ") WHERE " condition " LIMIT -1) LIMIT -1)") ")"

/* The whole note of a t_module. */
#define SQL_SYMBOLS_NOTE "symbols_note || coalesce((SELECT text FROM t_advice a WHERE a.id = advice_id), '')"

/* The JSON array of all the frames of a t_stack that the query calls `s`. */
#define SQL_STACK_FRAMES                                                                                     \
    "iif(s.base_id IS NULL, s.frames, "                                                                      \
    "s.frames || (SELECT substr(b.frames, -s.shared) FROM t_stack b WHERE b.id = s.base_id))"

#endif
