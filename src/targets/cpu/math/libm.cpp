#include "targets/cpu/math/libm.h"

#include <dlfcn.h>

#include <optional>
#include <string_view>
#include <vector>

#include "ir/error.h"

namespace gk::cpu {
namespace {

// A signature has a letter for the result and one for each parameter: r is the real type, i an
// int, and l a long long. The names are those for doubles, with a space on either side.
struct Family {
  std::string_view signature;
  std::string_view names;
};

// Those that the IR has no operation for. The others are in ir::kMathFunctions.
constexpr Family kFamilies[] = {
    {"rr",
     " cbrt ceil erf erfc exp10 exp2 fabs floor j0 j1 lgamma logb nearbyint rint round sqrt tgamma"
     " trunc y0 y1 "},
    {"rrr", " copysign fdim fmax fmin nextafter remainder "},
    {"rrrr", " fma "},
    {"rri", " ldexp scalbn "},
    {"rir", " jn yn "},
    {"ir", " ilogb "},
    {"lr", " llrint llround "},
    {sizeof(long) == 8 ? "lr" : "ir", " lrint lround "},
};

// The result's type, and then the parameters'.
using Signature = std::vector<ir::Type>;

std::optional<Signature> signature_at(const std::string& name, ir::Type real) {
  for (const ir::MathInfo& function : ir::kMathFunctions) {
    if (name == function.name) return Signature(function.arity + 1, real);
  }
  for (const Family& family : kFamilies) {
    if (family.names.find(" " + name + " ") == std::string_view::npos) continue;
    Signature types;
    for (const char letter : family.signature) {
      types.push_back(letter == 'r' ? real : letter == 'i' ? ir::Type::Int32 : ir::Type::Int64);
    }
    return types;
  }
  return std::nullopt;
}

std::optional<Signature> signature_of(const std::string& name) {
  if (auto types = signature_at(name, ir::Type::Double)) return types;
  if (name.empty() || name.back() != 'f') return std::nullopt;
  return signature_at(name.substr(0, name.size() - 1), ir::Type::Float);
}

std::string in_c(const std::string& name, const Signature& types) {
  const auto spell = [](ir::Type type) -> std::string {
    if (ir::is_real(type)) return type == ir::Type::Double ? "double" : "float";
    return type == ir::Type::Int32 ? "int" : "long long";
  };
  std::string text = spell(types.front()) + " " + name + "(";
  for (std::size_t i = 1; i < types.size(); ++i) text += (i > 1 ? ", " : "") + spell(types[i]);
  return text + ")";
}

}  // namespace

void* find_libm_symbol(const std::string& name) {
  return signature_of(name) ? dlsym(RTLD_DEFAULT, name.c_str()) : nullptr;
}

std::string name_in_libm(const ir::Routine& routine) {
  constexpr std::string_view kLibdevicePrefix = "__nv_";
  std::string name = routine.name;
  if (name.rfind(kLibdevicePrefix, 0) == 0) name.erase(0, kLibdevicePrefix.size());
  const std::optional<Signature> types = signature_of(name);
  if (!types || find_libm_symbol(name) == nullptr) {
    throw CompileError("The routine `" + routine.name +
                       "` can run only on a GPU: the C maths library has no such function of "
                       "scalars.");
  }
  if (routine.result != types->front() ||
      routine.parameters != Signature(types->begin() + 1, types->end())) {
    throw CompileError("As it is declared, the routine `" + routine.name +
                       "` can run only on a GPU: the C maths library has `" + in_c(name, *types) +
                       "`.");
  }
  return name;
}

std::string name_in_libm(ir::MathFunction function, ir::Type type) {
  const ir::MathInfo& info = ir::info(function);
  const std::string suffix = type == ir::Type::Float ? "f" : "";
  return name_in_libm({info.name + suffix, type, Signature(info.arity, type)});
}

}  // namespace gk::cpu
