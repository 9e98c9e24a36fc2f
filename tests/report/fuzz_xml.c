#include "report/analysis/xml.h"
#include "tests/support/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Str rest = {(const char *)data, size};
    Text value = {0};
    for (XmlElement element; (element = xml_next(&rest)).kind < XML_FINISHED;) {
        xml_attribute(element, STR("Name"), &value);
        xml_attribute(element, STR("Method"), &value);
    }
    text_free(&value);
    return 0;
}
