#include "targets/nvidia/codegen/names.h"

#include <algorithm>
#include <iterator>

namespace gk::nvidia {
namespace {

// Instructions and directives are not reserved, but ptxas refuses or crashes on these.
constexpr const char* kReserved[] = {"", "_", "WARP_SZ", "function_name", "inlined_at", "A7"};

bool is_digit(char c) { return c >= '0' && c <= '9'; }

// Not std::isalpha, whose answer depends on the locale.
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

}  // namespace

std::string to_ptx_identifier(const std::string& name) {
  std::string identifier = name;
  for (char& c : identifier) {
    if (!is_letter(c) && !is_digit(c)) c = '_';
  }
  const bool reserved = std::count(std::begin(kReserved), std::end(kReserved), identifier) > 0;
  return reserved || is_digit(identifier.front()) ? "r_" + identifier : identifier;
}

bool is_ptx_identifier(const std::string& name) { return to_ptx_identifier(name) == name; }

std::vector<std::string> distinct_ptx_identifiers(const std::vector<std::string>& names,
                                                  std::set<std::string> taken) {
  const auto stem_of = [](const std::string& name) {
    const std::string identifier = to_ptx_identifier(name);
    return identifier.rfind("__", 0) == 0 ? "r" + identifier : identifier;
  };
  std::vector<std::string> identifiers(names.size());
  for (const bool unchanged : {true, false}) {
    for (std::size_t i = 0; i < names.size(); ++i) {
      const std::string stem = stem_of(names[i]);
      if (!identifiers[i].empty() || (unchanged && (stem != names[i] || taken.count(stem))))
        continue;
      identifiers[i] = stem;
      for (int suffix = 2; !taken.insert(identifiers[i]).second; ++suffix) {
        identifiers[i] = stem + "_" + std::to_string(suffix);
      }
    }
  }
  return identifiers;
}

}  // namespace gk::nvidia
