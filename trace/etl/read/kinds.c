#include "trace/etl/read/kinds.h"

enum { MANIFEST_EVENT_ID = 65534 };

/* Each list goes by opcode or event id. */
typedef struct {
    const char *name;
    EtlKind kind;
} KnownEvent;

static const KnownEvent header_events[] = {
    [0] = {"Header", ETL_OTHER},
    [5] = {"Extension", ETL_OTHER},
    [8] = {"RundownComplete", ETL_OTHER},
    [32] = {"EndExtension", ETL_OTHER},
};

static const KnownEvent disk_events[] = {
    [10] = {"Read", ETL_DISK_END},       [11] = {"Write", ETL_DISK_END},
    [12] = {"ReadInit", ETL_DISK_START}, [13] = {"WriteInit", ETL_DISK_START},
    [14] = {"Flush", ETL_DISK_END},      [15] = {"FlushInit", ETL_DISK_START},
};

static const KnownEvent memory_events[] = {
    [10] = {"TransitionFault", ETL_OTHER},       [11] = {"DemandZeroFault", ETL_OTHER},
    [12] = {"CopyOnWrite", ETL_OTHER},           [32] = {"HardFault", ETL_HARD_FAULT},
    [98] = {"VirtualAlloc", ETL_VIRTUAL_MEMORY}, [99] = {"VirtualFree", ETL_VIRTUAL_MEMORY},
    [112] = {"MemInfo", ETL_MACHINE_MEMORY},     [125] = {"ProcessMemInfo", ETL_WORKING_SETS},
};

static const KnownEvent process_events[] = {
    [1] = {"Start", ETL_PROCESS},           [2] = {"End", ETL_PROCESS},
    [3] = {"DCStart", ETL_PROCESS},         [4] = {"DCEnd", ETL_PROCESS},
    [10] = {"ImageLoad", ETL_IMAGE},        [11] = {"Terminate", ETL_OTHER},
    [32] = {"PerfCtr", ETL_PROCESS_MEMORY}, [33] = {"PerfCtrRundown", ETL_PROCESS_MEMORY},
    [39] = {"Defunct", ETL_OTHER},
};

static const KnownEvent file_events[] = {
    [0] = {"Name", ETL_FILE_NAME},
    [32] = {"FileCreate", ETL_FILE_NAME},
    [35] = {"FileDelete", ETL_FILE_NAME},
    [36] = {"FileRundown", ETL_FILE_NAME},
    [64] = {"Create", ETL_FILE_OPERATION},
    [65] = {"Cleanup", ETL_FILE_OPERATION},
    [66] = {"Close", ETL_FILE_OPERATION},
    [67] = {"Read", ETL_FILE_OPERATION},
    [68] = {"Write", ETL_FILE_OPERATION},
    [69] = {"SetInfo", ETL_FILE_OPERATION},
    [70] = {"Delete", ETL_FILE_OPERATION},
    [71] = {"Rename", ETL_FILE_OPERATION},
    [72] = {"DirEnum", ETL_FILE_OPERATION},
    [73] = {"Flush", ETL_FILE_OPERATION},
    [74] = {"QueryInfo", ETL_FILE_OPERATION},
    [75] = {"FSControl", ETL_FILE_OPERATION},
    [76] = {"OperationEnd", ETL_FILE_OPERATION_END},
    [77] = {"DirNotify", ETL_FILE_OPERATION},
    [79] = {"DeletePath", ETL_FILE_OPERATION},
    [80] = {"RenamePath", ETL_FILE_OPERATION},
};

static const KnownEvent thread_events[] = {
    [1] = {"Start", ETL_THREAD},       [2] = {"End", ETL_THREAD},
    [3] = {"DCStart", ETL_THREAD},     [4] = {"DCEnd", ETL_THREAD},
    [36] = {"CSwitch", ETL_SWITCH},    [37] = {"CompactCSwitch", ETL_SWITCH_BATCH},
    [50] = {"ReadyThread", ETL_READY}, [72] = {"SetName", ETL_THREAD_NAME},
};

/* TCP and UDP. Their names are in schema/well_known.txt. */
static const KnownEvent network_events[] = {
    [10] = {NULL, ETL_NETWORK}, [11] = {NULL, ETL_NETWORK}, [12] = {NULL, ETL_NETWORK},
    [13] = {NULL, ETL_NETWORK}, [14] = {NULL, ETL_NETWORK}, [15] = {NULL, ETL_NETWORK},
    [16] = {NULL, ETL_NETWORK}, [18] = {NULL, ETL_NETWORK}, [26] = {NULL, ETL_NETWORK},
    [27] = {NULL, ETL_NETWORK}, [28] = {NULL, ETL_NETWORK}, [29] = {NULL, ETL_NETWORK},
    [30] = {NULL, ETL_NETWORK}, [31] = {NULL, ETL_NETWORK}, [32] = {NULL, ETL_NETWORK},
    [34] = {NULL, ETL_NETWORK}, [42] = {NULL, ETL_NETWORK}, [43] = {NULL, ETL_NETWORK},
    [58] = {NULL, ETL_NETWORK}, [59] = {NULL, ETL_NETWORK},
};

static const KnownEvent config_events[] = {
    [10] = {"CPU", ETL_MACHINE_CPU},
    [25] = {"Platform", ETL_MACHINE_MODEL},
};

static const KnownEvent branch_events[] = {
    [32] = {"Record", ETL_LAST_BRANCHES},
};

static const KnownEvent perfinfo_events[] = {
    [34] = {"Mark", ETL_MARK},
    [46] = {"Sample", ETL_SAMPLE},
    [47] = {"PMCSample", ETL_COUNTER_SAMPLE},
    [48] = {"PMCConfig", ETL_COUNTER_NAMES},
    [49] = {"PMCCorruption", ETL_COUNTER_CORRUPTION},
    [72] = {"SetInterval", ETL_INTERVAL},
    [73] = {"CollectionStart", ETL_INTERVAL},
    [74] = {"CollectionEnd", ETL_INTERVAL},
};

static const KnownEvent image_events[] = {
    [2] = {"Unload", ETL_IMAGE},
    [3] = {"DCStart", ETL_IMAGE},
    [4] = {"DCEnd", ETL_IMAGE},
    [10] = {"Load", ETL_IMAGE},
};

static const KnownEvent stack_events[] = {
    [32] = {"Stack", ETL_STACK},
    [35] = {"KeyDelete", ETL_STACK_DEFINITION},
    [36] = {"KeyRundown", ETL_STACK_DEFINITION},
    [37] = {"KeyKernel", ETL_STACK_KEY},
    [38] = {"KeyUser", ETL_STACK_KEY},
};

static const KnownEvent image_id_events[] = {
    [0] = {"ImageID", ETL_IMAGE_STAMP},
    [36] = {"DbgID_RSDS", ETL_IMAGE_PDB},
    [64] = {"FileVersion", ETL_IMAGE_VERSION},
};

static const KnownEvent merge_config_events[] = {
    [32] = {"BuildInfo", ETL_MACHINE_BUILD},
    [33] = {"SystemPaths", ETL_SYSTEM_PATHS},
    [35] = {"VolumeMapping", ETL_VOLUME},
};

static const KnownEvent metadata_events[] = {
    [32] = {"EventInfo", ETL_EVENT_DESCRIPTION},
    [33] = {"EventMapInfo", ETL_MAP_DESCRIPTION},
};

static const KnownEvent runtime_events[] = {
    [80] = {"Exception", ETL_EXCEPTION},          [82] = {"Stack", ETL_MANAGED_STACK},
    [143] = {"MethodLoad", ETL_METHOD},           [144] = {"MethodUnload", ETL_METHOD},
    [152] = {"ModuleLoad", ETL_ASSEMBLY_MODULE},  [153] = {"ModuleUnload", ETL_ASSEMBLY_MODULE},
    [190] = {"ILToNativeMap", ETL_METHOD_DETAIL},
};

static const KnownEvent rundown_events[] = {
    [141] = {"MethodDCStartBrief", ETL_METHOD_DETAIL},
    [142] = {"MethodDCEndBrief", ETL_METHOD_DETAIL},
    [143] = {"MethodDCStart", ETL_METHOD},
    [144] = {"MethodDCEnd", ETL_METHOD},
    [149] = {"ILToNativeMapDCStart", ETL_METHOD_DETAIL},
    [150] = {"ILToNativeMapDCEnd", ETL_METHOD_DETAIL},
    [153] = {"ModuleDCStart", ETL_ASSEMBLY_MODULE},
    [154] = {"ModuleDCEnd", ETL_ASSEMBLY_MODULE},
};

static const KnownEvent kernel_file_events[] = {
    [10] = {"NameCreate", ETL_FILE_NAME},
    [11] = {"NameDelete", ETL_FILE_NAME},
    [12] = {"Create", ETL_FILE_OPERATION},
    [13] = {"Cleanup", ETL_FILE_OPERATION},
    [14] = {"Close", ETL_FILE_OPERATION},
    [15] = {"Read", ETL_FILE_OPERATION},
    [16] = {"Write", ETL_FILE_OPERATION},
    [17] = {"SetInformation", ETL_FILE_OPERATION},
    [18] = {"SetDelete", ETL_FILE_OPERATION},
    [19] = {"Rename", ETL_FILE_OPERATION},
    [20] = {"DirEnum", ETL_FILE_OPERATION},
    [21] = {"Flush", ETL_FILE_OPERATION},
    [22] = {"QueryInformation", ETL_FILE_OPERATION},
    [23] = {"FSCTL", ETL_FILE_OPERATION},
    [24] = {"OperationEnd", ETL_FILE_OPERATION_END},
    [25] = {"DirNotify", ETL_FILE_OPERATION},
    [26] = {"DeletePath", ETL_FILE_OPERATION},
    [27] = {"RenamePath", ETL_FILE_OPERATION},
    [28] = {"SetLinkPath", ETL_FILE_OPERATION},
    [29] = {"SetLink", ETL_FILE_OPERATION},
    [30] = {"CreateNewFile", ETL_FILE_OPERATION},
};

static const KnownEvent kernel_process_events[] = {
    [1] = {NULL, ETL_PROCESS},
    [2] = {NULL, ETL_PROCESS},
    [3] = {NULL, ETL_THREAD},
    [4] = {NULL, ETL_THREAD},
    [5] = {NULL, ETL_IMAGE},
    [6] = {NULL, ETL_IMAGE},
    [15] = {"ProcessRundown", ETL_PROCESS},
};

static const KnownEvent kernel_memory_events[] = {
    [1] = {"MemInfo", ETL_MACHINE_MEMORY},
    [2] = {"MemInfoWS", ETL_WORKING_SETS},
};

typedef struct {
    EtlGuid guid;
    const char *name;
    const KnownEvent *events;
    size_t event_count;
} KnownProvider;

#define EVENTS(list) list, COUNT_OF(list)

/* By group. These classes also come with their GUID, in a classic header. */
static const KnownProvider kernel_groups[] = {
    [0x00] = {{0x68fdd900, 0x4a3e, 0x11d1, "\x84\xf4\x00\x00\xf8\x04\x64\xe3"},
              "Kernel/EventTrace",
              EVENTS(header_events)},
    [0x01] = {{0x3d6fa8d4, 0xfe05, 0x11d0, "\x9d\xda\x00\xc0\x4f\xd7\xba\x7c"},
              "Kernel/DiskIO",
              EVENTS(disk_events)},
    [0x02] = {{0x3d6fa8d3, 0xfe05, 0x11d0, "\x9d\xda\x00\xc0\x4f\xd7\xba\x7c"},
              "Kernel/Memory",
              EVENTS(memory_events)},
    [0x03] = {{0x3d6fa8d0, 0xfe05, 0x11d0, "\x9d\xda\x00\xc0\x4f\xd7\xba\x7c"},
              "Kernel/Process",
              EVENTS(process_events)},
    [0x04] = {{0x90cbdc39, 0x4a3e, 0x11d1, "\x84\xf4\x00\x00\xf8\x04\x64\xe3"},
              "Kernel/FileIO",
              EVENTS(file_events)},
    [0x05] = {{0x3d6fa8d1, 0xfe05, 0x11d0, "\x9d\xda\x00\xc0\x4f\xd7\xba\x7c"},
              "Kernel/Thread",
              EVENTS(thread_events)},
    [0x06] = {{0x9a280ac0, 0xc8e0, 0x11d1, "\x84\xe2\x00\xc0\x4f\xb9\x98\xa2"},
              "Kernel/TcpIp",
              EVENTS(network_events)},
    [0x08] = {{0xbf3a50c5, 0xa9c9, 0x4988, "\xa0\x05\x2d\xf0\xb7\xc8\x0f\x80"},
              "Kernel/UdpIp",
              EVENTS(network_events)},
    [0x09] = {{0xae53722e, 0xc863, 0x11d2, "\x86\x59\x00\xc0\x4f\xa3\x21\xa1"}, "Kernel/Registry", NULL, 0},
    [0x0B] = {{0x01853a65, 0x418f, 0x4f36, "\xae\xfc\xdc\x0f\x1d\x2f\xd2\x35"},
              "Kernel/SystemConfig",
              EVENTS(config_events)},
    [0x0C] = {{0x99134383, 0x5248, 0x43fc, "\x83\x4b\x52\x94\x54\xe7\x5d\xf3"},
              "Kernel/LastBranch",
              EVENTS(branch_events)},
    [0x0F] = {{0xce1dbfb4, 0x137e, 0x4da6, "\x87\xb0\x3f\x59\xaa\x10\x2c\xbc"},
              "Kernel/PerfInfo",
              EVENTS(perfinfo_events)},
    [0x10] = {{0x222962ab, 0x6180, 0x4b88, "\xa8\x25\x34\x6b\x75\xf2\xa2\x4a"}, "Kernel/Heap", NULL, 0},
    [0x14] = {{0x2cb15d1d, 0x5fc1, 0x11d2, "\xab\xe1\x00\xa0\xc9\x11\xf5\x18"},
              "Kernel/Image",
              EVENTS(image_events)},
    [0x18] = {{0xdef2fe46, 0x7bd6, 0x4b80, "\xbd\x94\xf5\x7f\xe2\x0d\x0c\xe3"},
              "Kernel/StackWalk",
              EVENTS(stack_events)},
};

static const KnownProvider providers[] = {
    {{0xe13c0d23, 0xccbc, 0x4e12, "\x93\x1b\xd9\xcc\x2e\xee\x27\xe4"},
     "Microsoft-Windows-DotNETRuntime",
     EVENTS(runtime_events)},
    {{0xa669021c, 0xc450, 0x4609, "\xa0\x35\x5a\xf5\x9a\xf4\xdf\x18"},
     "Microsoft-Windows-DotNETRuntimeRundown",
     EVENTS(rundown_events)},
    {{0xb3e675d7, 0x2554, 0x4f18, "\x83\x0b\x27\x62\x73\x25\x60\xde"},
     "KernelTraceControl/ImageID",
     EVENTS(image_id_events)},
    {{0x9b79ee91, 0xb5fd, 0x41c0, "\xa2\x43\x42\x48\xe2\x66\xe9\xd0"},
     "KernelTraceControl/SysConfig",
     EVENTS(merge_config_events)},
    {{0xbbccf6c1, 0x6cd1, 0x48c4, "\x80\xff\x83\x94\x82\xe3\x76\x71"},
     "KernelTraceControl/MetaData",
     EVENTS(metadata_events)},
    {{0x763fd754, 0x7086, 0x4dfe, "\x95\xeb\xc0\x1a\x46\xfa\xf4\xca"},
     "Microsoft-Windows-DotNETRuntimePrivate",
     NULL,
     0},
    {{0xedd08927, 0x9cc4, 0x4e65, "\xb9\x70\xc2\x56\x0f\xb5\xc2\x89"},
     "Microsoft-Windows-Kernel-File",
     EVENTS(kernel_file_events)},
    {{0xd1d93ef7, 0xe1f2, 0x4f45, "\x99\x43\x03\xd2\x45\xfe\x6c\x00"},
     "Microsoft-Windows-Kernel-Memory",
     EVENTS(kernel_memory_events)},
    {{0x22fb2cd6, 0x0e7b, 0x422b, "\xa0\xc7\x2f\xad\x1f\xd0\xe7\x16"},
     "Microsoft-Windows-Kernel-Process",
     EVENTS(kernel_process_events)},
    {{0x7dd42a49, 0x5329, 0x4832, "\x8d\xfd\x43\xd9\x79\x15\x3a\x88"},
     "Microsoft-Windows-Kernel-Network",
     EVENTS(network_events)},
};
static const KnownProvider *const runtime = &providers[0];

static const KnownProvider *find_by_guid(const KnownProvider *list, size_t count, const EtlGuid *guid) {
    for (size_t i = 0; i < count; i++) {
        if (list[i].guid.a == guid->a && etl_guid_equal(&list[i].guid, guid)) {
            return &list[i];
        }
    }
    return NULL;
}

static inline const KnownProvider *find_provider(const EtlRecord *record) {
    if (record->form == ETL_FORM_KERNEL) {
        return record->id >> 8 < COUNT_OF(kernel_groups) ? &kernel_groups[record->id >> 8] : NULL;
    }
    const KnownProvider *found = find_by_guid(providers, COUNT_OF(providers), &record->provider);
    return found || record->form != ETL_FORM_CLASSIC
               ? found
               : find_by_guid(kernel_groups, COUNT_OF(kernel_groups), &record->provider);
}

static inline KnownEvent find_event(const EtlRecord *record) {
    const KnownProvider *provider = find_provider(record);
    size_t index = etl_event_id(record);
    if (provider && index < provider->event_count && record->form != ETL_FORM_MESSAGE) {
        return provider->events[index];
    }
    bool is_manifest = record->form == ETL_FORM_EVENT && record->id == MANIFEST_EVENT_ID;
    return is_manifest ? (KnownEvent){"ManifestData", ETL_MANIFEST} : (KnownEvent){0};
}

EtlKind etl_kind(const EtlRecord *record) {
    if (record->items.size && etl_record_item(record, ETL_ITEM_SCHEMA).size) {
        return ETL_TRACE_LOGGING;
    }
    return find_event(record).kind;
}

EtlPhase etl_phase(const EtlRecord *record, EtlKind kind) {
    unsigned opcode = etl_opcode(record);
    if (kind == ETL_METHOD) {
        return !etl_is_dotnet_runtime(record) ? ETL_LISTED : opcode == 143 ? ETL_BEGINS : ETL_ENDS;
    }
    if (kind == ETL_FILE_NAME) {
        return opcode == 36 ? ETL_LISTED : opcode == 35 || opcode == 11 ? ETL_ENDS : ETL_BEGINS;
    }
    if (record->form == ETL_FORM_EVENT) { /* Kernel-Process */
        return opcode == 15 ? ETL_LISTED : opcode % 2 ? ETL_BEGINS : ETL_ENDS;
    }
    return opcode == 1 || opcode == 10 ? ETL_BEGINS : opcode == 2 ? ETL_ENDS : ETL_LISTED;
}

const char *etl_provider_name(const EtlRecord *record) {
    const KnownProvider *provider = find_provider(record);
    return provider ? provider->name : NULL;
}

const char *etl_event_name(const EtlRecord *record) {
    return find_event(record).name;
}

const EtlGuid *etl_provider_guid(const EtlRecord *record) {
    static const EtlGuid none;
    if (record->form != ETL_FORM_KERNEL) {
        return &record->provider;
    }
    const KnownProvider *group = find_provider(record);
    return group ? &group->guid : &none;
}

bool etl_is_dotnet_runtime(const EtlRecord *record) {
    return record->form == ETL_FORM_EVENT && etl_guid_equal(&record->provider, &runtime->guid);
}
