#include "cli/common/destination.h"

#include "base/console.h"
#include "base/file.h"
#include "trace/store/reader.h"

void destination_add_options(Invocation *invocation, Destination *destination) {
    const Option options[] = {
        {"output", 'o', OPTION_TEXT, (void *)&destination->path},
        {"force", 0, OPTION_FLAG, &destination->force},
    };
    options_add(invocation, options, COUNT_OF(options));
}

bool destination_is_output(const Destination *destination) {
    return strcmp(destination->path, "-") == 0;
}

bool destination_check(Invocation *invocation, const Destination *destination) {
    const char *path = destination->path;
    FileInfo info = file_info(path);
    if (destination_is_output(destination) || !info.exists) {
        return true;
    }
    Error not_a_trace;
    Trace *trace = info.is_folder ? NULL : trace_open(path, &not_a_trace);
    bool is_trace = trace != NULL;
    trace_close(trace);
    if (info.is_folder || is_trace) {
        return error_set(&invocation->error, "%s is a %s. Give -o the name of a file to write.", path,
                         is_trace ? "trace" : "folder");
    }
    return destination->force ||
           error_set(&invocation->error,
                     "%s exists. Add --force to replace it, or choose another name with -o.", path);
}

bool destination_open(Invocation *invocation, Destination *destination) {
    if (destination_is_output(destination)) {
        return true;
    }
    destination->draft = file_draft_open(destination->path, FILE_TO_WRITE_PRIVATE, &invocation->error);
    return destination->draft != NULL;
}

void destination_add(void *destination, Str bytes) {
    FileDraft *draft = ((Destination *)destination)->draft;
    if (draft) {
        file_draft_write(draft, bytes);
    } else {
        console_write(CONSOLE_OUT, bytes);
    }
}

bool destination_keep(Invocation *invocation, Destination *destination, const StringList *traces) {
    return !destination->draft || file_draft_keep(destination->draft, traces, &invocation->error);
}

void destination_discard(Destination *destination) {
    if (destination->draft) {
        file_draft_discard(destination->draft);
    }
}
