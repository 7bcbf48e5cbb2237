#include "targets/cpu/math/sleef_math.h"

#include <dlfcn.h>
#include <sleef.h>

#include <string>
#include <vector>

#include "ir/error.h"
#include "targets/cpu/machine/imports.h"

namespace gk::cpu {
namespace {

using ir::MathFunction;

// One of the library's builds. Those with the same prefix give the same bits in every lane,
// whatever its neighbours hold.
struct Build {
  Isa isa;
  int bits;  // Of a vector.
  const char* prefix;
  const char* suffix;
};

// For each set of instructions, the narrowest first.
constexpr Build kBuilds[] = {
    {Isa::Avx512, 128, "finz_", "avx2128"}, {Isa::Avx512, 256, "finz_", "avx2"},
    {Isa::Avx512, 512, "finz_", "avx512f"}, {Isa::Avx2, 128, "finz_", "avx2128"},
    {Isa::Avx2, 256, "finz_", "avx2"},      {Isa::Avx, 128, "cinz_", "sse4"},
    {Isa::Avx, 256, "cinz_", "avx"},        {Isa::Sse4, 128, "cinz_", "sse4"},
    {Isa::Sse2, 128, "cinz_", "sse2"},      {Isa::Neon, 128, "finz_", "advsimd"},
};

struct Version {
  std::string name;
  int lanes = 1;
};

// The narrowest version that takes all of `x` at once, or else the widest.
Version find_version(Isa isa, MathFunction function, Real x) {
  const std::string name = ir::info(function).name;
  const std::string accuracy = function == MathFunction::Fmod    ? ""
                               : function == MathFunction::Hypot ? "u05"
                                                                 : "u10";
  Version best;
  for (const Build& build : kBuilds) {
    if (build.isa != isa) continue;
    const int lanes = build.bits / x.width();
    const std::string symbol = std::string("Sleef_") + build.prefix + name +
                               (x.is_double() ? "d" : "f") + std::to_string(lanes) + "_" +
                               accuracy + build.suffix;
    if (find_sleef_symbol(symbol) == nullptr) continue;
    best = {symbol, lanes};
    if (lanes >= x.lanes()) break;
  }
  if (!best.name.empty()) return best;
  best.name =
      "Sleef_" + name + (x.is_double() ? "" : "f") + (accuracy.empty() ? "" : "_") + accuracy;
  if (find_sleef_symbol(best.name) == nullptr)
    throw DeviceError("The SLEEF library lacks `" + best.name + "`.");
  return best;
}

// The lanes for which SLEEF does not promise its accuracy, or null.
llvm::Value* out_of_range(MathFunction function, llvm::ArrayRef<Real> arguments) {
  const Real x = arguments.front();
  const auto limit = [&](double of_double, double of_float) {
    return x.is_double() ? of_double : of_float;
  };
  switch (function) {
    case MathFunction::Exp:
    case MathFunction::Expm1:
      return x > limit(709, 88);
    case MathFunction::Sinh:
    case MathFunction::Cosh:
      return abs(x) > limit(709, 88);
    case MathFunction::Asinh:
    case MathFunction::Acosh:
      return abs(x) > limit(1e154, 1e19);
    case MathFunction::Log1p:
      return x > limit(1e307, 1e38);
    case MathFunction::Fmod:
      return abs(x) > abs(arguments[1]) * limit(1e300, 1e38);
    default:
      return nullptr;
  }
}

// These are x itself near 0, where SLEEF halves x and so loses the last bit of a subnormal.
bool begins_as_identity(MathFunction function) {
  return function == MathFunction::Log1p || function == MathFunction::Tan ||
         function == MathFunction::Tanh || function == MathFunction::Asinh ||
         function == MathFunction::Atanh;
}

}  // namespace

// R keeps a package's libraries out of the global scope, so this asks the one that we are linked
// to.
void* find_sleef_symbol(const std::string& name) {
  static void* const library = [] {
    Dl_info found;
    const bool located = dladdr(reinterpret_cast<void*>(&Sleef_exp_u10), &found) != 0;
    return located ? dlopen(found.dli_fname, RTLD_LAZY) : nullptr;
  }();
  return library != nullptr ? dlsym(library, name.c_str()) : nullptr;
}

Attempt call_sleef(const Machine& machine, MathFunction function, llvm::ArrayRef<Real> arguments,
                   llvm::Value* mask) {
  codegen::Builder& builder = arguments.front().builder();
  // One huge argument sends a whole vector down a slow path.
  std::vector<Real> tame;
  for (const Real x : arguments) {
    tame.push_back(mask != nullptr ? select(mask, x, x.constant(1)) : x);
  }
  const Version version = find_version(machine.isa, function, arguments.front());
  Real result = in_pieces(tame, version.lanes, [&](llvm::ArrayRef<llvm::Value*> pieces) {
    const std::vector<llvm::Type*> types(pieces.size(), pieces.front()->getType());
    return builder.CreateCall(declare_import(*builder.GetInsertBlock()->getModule(), version.name,
                                             llvm::FunctionType::get(types.front(), types, false),
                                             llvm::MemoryEffects::none()),
                              pieces);
  });
  if (begins_as_identity(function))
    result = select(abs(arguments[0]) < 1e-30, arguments[0], result);
  // SLEEF makes a NaN of its own, which would turn R's NA into NaN.
  const Real nan_argument = arguments.size() == 1
                                ? arguments[0]
                                : select(is_nan(arguments[0]), arguments[0], arguments[1]);
  llvm::Value* passed_on = is_nan(nan_argument);
  // pow(1, NaN) and hypot(Inf, NaN) are numbers.
  if (arguments.size() > 1) passed_on = builder.CreateAnd(passed_on, is_nan(result));
  return {select(passed_on, nan_argument, result), out_of_range(function, arguments)};
}

}  // namespace gk::cpu
