#include <algorithm>

#include "front/eval/lowering.h"

namespace gk::front {
namespace {

// A closure forces its arguments in whatever order its body happens to use them. These are known to
// do so in the order of their formals.
bool forces_in_order(const Builtin& builtin) {
  static const std::set<std::string> known = {
      "%in%",     "append",    "cut",     "replace", "setNames",  "apply", "array",  "cor",
      "cov",      "crossprod", "do.call", "ifelse",  "lapply",    "match", "matrix", "outer",
      "quantile", "rep_len",   "sapply",  "solve",   "replicate", "split", "tapply", "var"};
  return builtin.has(kDraws | kSamples | kAttributesOfAny | kAttributesOfLongest) ||
         known.count(builtin.name) != 0;
}

}  // namespace

bool RDraws::are_wanted() const { return cx.outermost_frame().options->draws_from_r; }

ir::Value RDraws::draw(ir::Draw which, ir::Values operands) {
  operands.resize(ir::info(ir::Op::Draw).arity, f.real(ir::Type::Double, 0));
  ir::Node& node = b.insert(ir::Op::Draw, std::move(operands), ir::Type::Double);
  node.attribute = which;
  ++count_;
  return node.result();
}

bool RDraws::are_made_since(const Checkpoint& point) const {
  return count_ > 0 &&
         cx.flow.has_made(point, [](const ir::Node& node) { return node.op == ir::Op::Draw; });
}

void RDraws::note(SEXP code) { latest_[{cx.frame, code}] = count_; }

void RDraws::check_order(const Callable& callee, SEXP call, const std::vector<Argument>& arguments,
                         int earlier) {
  const Builtin& builtin = *callee.builtin;
  SEXP own = r::lookup_here(R_BaseEnv, r::symbol(builtin.name));
  if (own != nullptr && Rf_isPrimitive(own) != FALSE) return;
  const std::vector<std::string> taken = formals_of(cx, call, callee, arguments);
  const std::vector<std::string>& formals = builtin.formals;
  std::vector<std::ptrdiff_t> places;  // Among the formals, of each argument that draws.
  for (std::size_t k = 0; k < arguments.size(); ++k) {
    const auto latest = latest_.find({cx.frame, arguments[k].expression});
    if (latest == latest_.end() || latest->second <= earlier) continue;
    places.push_back(std::find(formals.begin(), formals.end(), taken[k]) - formals.begin());
  }
  const bool are_in_one_place =
      std::adjacent_find(places.begin(), places.end(), std::not_equal_to()) == places.end();
  if (are_in_one_place ||
      (forces_in_order(builtin) && std::is_sorted(places.begin(), places.end())))
    return;
  cx.errors.refuse("Several arguments of " + quoted(callee.name + "()") +
                       " draw random numbers, and R may evaluate them in another order.",
                   "Assign them to variables first.");
}

}  // namespace gk::front
