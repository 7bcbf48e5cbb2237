// Constant propagation of the arguments. It finds a speculation that they refute before any machine
// code is made, where the front end could not tell: in a branch that depends on the data, for one.
#include <cstring>

#include "passes/array/passes.h"
#include "passes/scalar/passes.h"

namespace gk::array_passes {
namespace {

template <class Number>
Number read(const std::uint64_t& slot) {
  Number number{};
  std::memcpy(&number, &slot, sizeof number);
  return number;
}

}  // namespace

int find_failed_speculation(Function function, const std::uint64_t* arguments) {
  Substitution known;
  for (const Parameter& parameter : function.parameters) {
    const Type type = function.type(parameter.value);
    const std::uint64_t& slot = *arguments++;
    if (type == Type::Double) known.set(parameter.value, function.real(type, read<double>(slot)));
    if (type == Type::Int32)
      known.set(parameter.value, function.integer(type, read<std::int32_t>(slot)));
    if (type == Type::Int64)
      known.set(parameter.value, function.integer(type, read<std::int64_t>(slot)));
  }
  known.apply(function.body);
  passes::simplify(function);
  remove_trivial_phis(function);
  passes::simplify(function);
  int site = 0;
  walk(function.body, [&](const Node& node) {
    if (site == 0 && node.op == Op::Fail && node.role == Role::Speculation) site = node.site;
  });
  return site;
}

}  // namespace gk::array_passes
