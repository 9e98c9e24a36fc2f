/* `network`: bytes sent and received, from the kernel's TCP and UDP events. */
#include "report/views/events/event_groups.h"
#include "trace/store/packed_sql.h"

#define KERNEL_CLASSES "('Kernel/TcpIp', 'Kernel/UdpIp')"
#define ENDPOINT "iif(name GLOB '*V6', '[%s]:%d', '%s:%d')"

/* A TCP event calls this machine's end the source either way; a UDP event goes by the datagram.
 * The Kernel-Network provider repeats the kernel's classes, so it counts only without them. */
static const char packets[] = SQL_EVENTS_WHERE(
    "name NOT GLOB '*/id *' AND (provider IN " KERNEL_CLASSES
    " OR provider = 'Microsoft-Windows-Kernel-Network' "
    "AND NOT EXISTS (SELECT 1 FROM t_event_form WHERE provider IN " KERNEL_CLASSES "))",
    "name, fields ->> 'size' AS size, "
    "iif(name GLOB '*/UdpIp/*', 'UDP', 'TCP') AS protocol, name GLOB '*/UdpIp/Recv*' AS is_reversed, "
    "format(" ENDPOINT ", fields ->> 'saddr', fields ->> 'sport') AS source, "
    "format(" ENDPOINT ", fields ->> 'daddr', fields ->> 'dport') AS destination");

#define PROCESS {"process", "Process", COLUMN_PLAIN, "p.name"}, {"pid", "PID", COLUMN_PLAIN, "p.pid"}
#define PROTOCOL {"protocol", "Protocol", COLUMN_PLAIN, "x.protocol"}
#define LOCAL {"local", "Local", COLUMN_PLAIN, "iif(x.is_reversed, x.destination, x.source)"}
#define REMOTE {"remote", "Remote", COLUMN_PLAIN, "iif(x.is_reversed, x.source, x.destination)"}

bool view_network(Report *report) {
    static const SqlColumn measures[] = {
        {"sent_bytes", "Sent", COLUMN_BYTES, EVENT_SUM("x.size * (x.name GLOB '*/Send*')")},
        {"received_bytes", "Received", COLUMN_BYTES, EVENT_SUM("x.size * (x.name GLOB '*/Recv*')")},
        {"count", "Events", COLUMN_COUNT, EVENT_COUNT},
        {"retransmits", "Resent", COLUMN_COUNT, EVENT_SUM("x.name GLOB '*/Retransmit*'")},
        {0},
    };
    static const EventGrouping groupings[] = {
        {"connection", {PROCESS, PROTOCOL, LOCAL, REMOTE}},
        {"protocol", {PROTOCOL}},
        {"local", {LOCAL}},
        {"remote", {REMOTE}},
        {"process", {PROCESS}},
        {"program", {{"program", "Program", COLUMN_PLAIN, "p.name"}}},
        {0},
    };
    const EventView view = {.table = packets,
                            .noun = "network event",
                            .condition = EVENT_OR_PROCESS_IN_SCOPE,
                            .measures = measures,
                            .kinds = NO_COLUMNS,
                            .details = NO_COLUMNS,
                            .groupings = groupings,
                            .usual_grouping = "connection",
                            .order = "sent_bytes + received_bytes DESC",
                            .has_process = true,
                            .has_no_threads = true};
    if (!report_event_groups(report, &view)) {
        return false;
    }
    if (!trace_has_source(report->trace, "network")) {
        report_not_recorded(report, "Network events", "Microsoft-Windows-Kernel-Network");
    } else if (!report->request->group_by) {
        report_next_in_scope(report, "network", "--group-by process");
    }
    return true;
}
