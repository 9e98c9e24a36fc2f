/* packed_sql.h: unpacks events and stacks, as the views of schema.sql do. Reports do not use those views,
 * since a trace is untrusted and its views could do anything. */
#ifndef TRACE_STORE_PACKED_SQL_H
#define TRACE_STORE_PACKED_SQL_H

/* A table of all events. SQLite puts `fields` together again wherever a query names it, so one that takes
 * several values from it should select its events in a subquery that ends with SQL_ONCE. */
#define SQL_EVENTS                                                                                           \
    "(SELECT r.time_ns + coalesce(j.value / r.rowid * r.tick_ns, 0) AS time_ns, x.thread_id, x.process_id, " \
    "x.stack_id, coalesce(k.name, x.name) AS name, k.provider, k.event_id, k.opcode, "                       \
    "(SELECT text FROM t_event_text WHERE id = x.activity_id) AS activity_id, "                              \
    "iif(k.id IS NULL, x.fields, (SELECT group_concat(CASE WHEN m.type != 'integer' THEN m.atom "            \
    "WHEN m.atom >= 0 THEN x.fields -> m.atom "                                                              \
    "ELSE (SELECT text FROM t_event_text WHERE id = x.fields ->> (-1 - m.atom)) END, '') "                   \
    "FROM json_each(k.pieces) m)) AS fields "                                                                \
    "FROM t_event r CROSS JOIN json_each(coalesce(r.repeats, '[0]')) j "                                     \
    "CROSS JOIN t_event x ON x.rowid = r.rowid - j.value + j.value / r.rowid * r.rowid "                     \
    "LEFT JOIN t_event_form k ON k.id = x.form_id)"
#define SQL_ONCE " LIMIT -1"

/* The JSON array of all the frames of a t_stack that the query calls `s`. */
#define SQL_STACK_FRAMES                                                                                     \
    "iif(s.base_id IS NULL, s.frames, "                                                                      \
    "s.frames || (SELECT substr(b.frames, -s.shared) FROM t_stack b WHERE b.id = s.base_id))"

#endif
