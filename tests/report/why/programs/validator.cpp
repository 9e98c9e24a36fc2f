/* A pattern that is compiled for each row, a text that is parsed for each, and a table that is copied for
 * each. All three allocate. */
#include "planted.h"

#include <map>
#include <regex>
#include <string>
#include <vector>

using Settings = std::map<std::string, std::string>;

SEPARATE bool is_code(const std::string &text) {
    return std::regex_match(text, std::regex("[A-Z]{2}[0-9]+"));
}

SEPARATE Settings parse_settings(const std::string &text) {
    Settings settings;
    for (size_t at = 0; at < text.size(); at = text.find(';', at) + 1) {
        size_t equals = text.find('=', at);
        settings[text.substr(at, equals - at)] = text.substr(equals + 1, text.find(';', at) - equals - 1);
    }
    return settings;
}

SEPARATE size_t label_size(const std::vector<std::string> &labels, size_t row) {
    std::vector<std::string> copy = labels;
    copy[row % copy.size()] += "!";
    return copy[0].size() + row;
}

int main() {
    std::string text;
    for (int i = 0; i < 150; i++) {
        text += "a rather long key " + std::to_string(i) + "=and a value that is long too;";
    }
    const std::vector<std::string> labels(600, "a label that needs the heap");
    LONG64 compiling = 0, parsing = 0, copying = 0;
    size_t sum = 0;
    for (size_t row = 0; row < 3000; row++) {
        TIMED(compiling, 1, sum += is_code("DE" + std::to_string(row)));
        TIMED(parsing, 1, sum += parse_settings(text).size());
        TIMED(copying, 1, sum += label_size(labels, row));
    }
    printf("%u\n", (unsigned)sum);
    planted("repeated", "std::regex", compiling);
    planted("repeated", "parse_settings", parsing);
    planted("allocation", "label_size", copying);
}
