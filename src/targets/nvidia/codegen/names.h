// Names that PTX accepts.
#pragma once

#include <set>
#include <string>
#include <vector>

namespace gk::nvidia {

bool is_ptx_identifier(const std::string& name);

// `name` itself if PTX accepts it, and otherwise something like it.
std::string to_ptx_identifier(const std::string& name);

// A distinct identifier for each name, none of them in `taken` or of the kind that compilers and
// libdevice keep for themselves. Names that need no change have the first claim.
std::vector<std::string> distinct_ptx_identifiers(const std::vector<std::string>& names,
                                                  std::set<std::string> taken);

}  // namespace gk::nvidia
