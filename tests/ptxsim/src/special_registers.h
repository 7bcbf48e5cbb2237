// The special registers that keep one value for the life of a thread.
#pragma once

#include <optional>
#include <string_view>

#include "program.h"

namespace ptxsim {

// The caller chooses the row.
std::optional<SpecialRegister> special_register_named(std::string_view name);

}  // namespace ptxsim
