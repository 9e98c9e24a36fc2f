/* event_sql.h: SQL for the parts of an event that its form may hold (event_forms.c), for queries that need
 * more than the `events` view has. The event is `x` and its form is `k`. */
#ifndef TRACE_STORE_EVENT_SQL_H
#define TRACE_STORE_EVENT_SQL_H

#define SQL_EVENTS "t_event x LEFT JOIN t_event_form k ON k.id = x.form_id"
#define SQL_EVENT_NAME "coalesce(k.name, x.name)"
/* As in schema.sql. */
#define SQL_EVENT_FIELDS                                                                                     \
    "iif(k.id IS NULL, x.fields, (SELECT json_group_object(m.key, json(CASE WHEN m.type != 'integer' THEN "  \
    "m.atom "                                                                                                \
    "WHEN m.atom >= 0 THEN x.fields -> m.atom ELSE (SELECT json FROM t_event_text WHERE id = "               \
    "x.fields ->> (-1 - m.atom)) END)) FROM json_each(k.members) m))"
#define SQL_EVENT_MEMBER(name) "(k.members ->> '$." name "')"
/* One field of an event that has a form, which is much faster than taking it from all of them. */
#define SQL_EVENT_FIELD(name)                                                                                                 \
    "(CASE WHEN typeof" SQL_EVENT_MEMBER(name) " != 'integer' THEN " SQL_EVENT_MEMBER(                                        \
        name) " ->> '$' WHEN " SQL_EVENT_MEMBER(name) " >= 0 THEN x.fields ->> " SQL_EVENT_MEMBER(name) " E"                  \
                                                                                                        "LS"                  \
                                                                                                        "E "                  \
                                                                                                        "(S"                  \
                                                                                                        "EL"                  \
                                                                                                        "EC"                  \
                                                                                                        "T "                  \
                                                                                                        "js"                  \
                                                                                                        "on"                  \
                                                                                                        " -"                  \
                                                                                                        ">>"                  \
                                                                                                        " '"                  \
                                                                                                        "$'"                  \
                                                                                                        " F"                  \
                                                                                                        "RO"                  \
                                                                                                        "M "                  \
                                                                                                        "t_"                  \
                                                                                                        "ev"                  \
                                                                                                        "en"                  \
                                                                                                        "t_"                  \
                                                                                                        "te"                  \
                                                                                                        "xt"                  \
                                                                                                        " W"                  \
                                                                                                        "HE"                  \
                                                                                                        "RE"                  \
                                                                                                        " i"                  \
                                                                                                        "d "                  \
                                                                                                        "= "                  \
                                                                                                        "x."                  \
                                                                                                        "fi"                  \
                                                                                                        "el"                  \
                                                                                                        "ds"                  \
                                                                                                        " -"                  \
                                                                                                        ">>"                  \
                                                                                                        " ("                  \
                                                                                                        "-1"                  \
                                                                                                        " -"                  \
                                                                                                        " " SQL_EVENT_MEMBER( \
                                                                                                            name) ")) END)"

#endif
