// Complex numbers and their parts. Their arithmetic is in the prelude.
#include "front/builtins/families.h"

namespace gk::front {
namespace {

Value lower_make(Lowering& cx, const Call& call) {
  const auto part = [&](const char* formal) {
    return promote(cx.b, cx.number(call[formal]), RType::Double).number;
  };
  const ir::Value real = part("real");
  return from_parts(cx.b, RType::Complex, {real, part("imaginary")});
}

template <int kPart>
Value lower_part(Lowering& cx, const Call& call) {
  const Scalar z = cx.scalar(call["z"]);
  const Scalar promoted =
      promote(cx.b, z.type == RType::Complex ? z : cx.number(z), RType::Complex);
  return known(cx.b, RType::Double, stored_parts(cx.b, promoted)[kPart]);
}

}  // namespace

std::optional<Value> if_complex(Lowering& cx, const Call& call,
                                const std::vector<Scalar>& operands) {
  const auto is_complex = [](const Scalar& x) { return x.type == RType::Complex; };
  if (std::none_of(operands.begin(), operands.end(), is_complex)) return std::nullopt;
  const std::string* method = call.builtin()->method("complex");
  if (method == nullptr)
    cx.errors.refuse("This is not supported for " + describe(operands[0]) + ".");
  return cx.calls.call_prelude(*method, call.callee(), call.code(),
                               {operands.begin(), operands.end()});
}

Builtins complex_builtins() {
  return {
      {"Re", {"z"}, lower_part<0>, kPointwise},
      {"Im", {"z"}, lower_part<1>, kPointwise},
      {".complex", {"real", "imaginary"}, lower_make, kPrimitive},
  };
}

}  // namespace gk::front
