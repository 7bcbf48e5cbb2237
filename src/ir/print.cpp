// The IR as text, for people.
#include <array>
#include <charconv>
#include <sstream>
#include <utility>

#include "ir/arrays.h"

namespace gk::ir {
namespace {

class Printer {
 public:
  explicit Printer(const Function& function) : f_(function), names_(function.value_count()) {}

  std::string run() {
    out_ << (f_.is_kernel ? "kernel " : "routine ") << f_.name << '(';
    const char* separator = "";
    for (const Parameter& parameter : f_.parameters) {
      names_[parameter.value.id] = '%' + parameter.name;
      out_ << std::exchange(separator, ", ") << definition(parameter.value);
    }
    out_ << ")\n";
    print_node(f_.body, "");
    return out_.str();
  }

 private:
  std::string use(Value value) {
    const ValueInfo& info = f_[value];
    if (f_.is_undefined(value)) return "undefined";
    if (!f_.is_constant(value)) {
      std::string& name = names_[value.id];
      if (name.empty()) name = '%' + std::to_string(++numbered_);
      return name;
    }
    if (info.type == Type::Bool) return info.integer != 0 ? "true" : "false";
    if (!is_real(info.type)) return std::to_string(info.integer);
    std::array<char, 32> digits{};
    std::string text(digits.begin(), std::to_chars(digits.begin(), digits.end(), info.real).ptr);
    return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
  }

  std::string definition(Value value) {
    const Uniformity uniformity = f_[value].uniformity;
    std::string text = use(value) + ": ";
    if (uniformity.linear()) {
      text += "linear(" + std::to_string(uniformity.stride) + ") ";
    } else if (!uniformity.uniform()) {
      text += "varying ";
    }
    return text + name_of(f_.type(value));
  }

  std::string attribute(const Node& node) const {
    constexpr std::array kGeometry = {"threadIdx", "blockIdx", "blockDim", "gridDim"};
    constexpr std::array kAtomics = {"read", "exchange", "add", "min", "compare_and_swap"};
    switch (node.op) {
      case Op::Math:
        return std::string(" ") + kMathFunctions[static_cast<int>(node.get<MathFunction>())].name;
      case Op::Geometry:
        return std::string(" ") + kGeometry[static_cast<int>(node.get<GeometryQuery>().which)] +
               '.' + "xyz"[node.get<GeometryQuery>().axis];
      case Op::Table:
        return " of " + std::to_string(f_.tables[node.get<TableId>().index].size());
      case Op::Atomic:
        return std::string(" ") + kAtomics[static_cast<int>(node.get<AtomicAccess>().kind)];
      case Op::Allocate:
      case Op::Capacity:
        return (f_.scratch[node.get<ScratchId>().index].is_shared ? " shared" : " local") +
               std::to_string(node.get<ScratchId>().index);
      case Op::Reduce:
      case Op::Scan:
      case Op::Histogram:
        return std::string(" ") + kMonoidNames[static_cast<int>(node.get<Monoid>())];
      case Op::Library:
        return std::string(" ") + kLibraryNames[static_cast<int>(node.get<Library>())];
      case Op::New:
        return std::string(" ") + name_of(node.element);
      case Op::Call:
        return ' ' + f_.routines[node.get<RoutineId>().index].name;
      default:
        return "";
    }
  }

  void print_node(const Node& node, const std::string& indent) {
    out_ << indent;
    for (std::size_t k = 0; k < node.results.size(); ++k) {
      out_ << definition(node.results[k]) << (k + 1 < node.results.size() ? ", " : " = ");
    }
    out_ << info(node.op).name << attribute(node);
    if (node.label != 0) out_ << " L" << node.label;
    for (std::size_t k = 0; k < node.operands.size(); ++k) {
      out_ << (k == 0 ? " " : ", ");
      if (node.op == Op::Loop) out_ << definition(node.parameters[k]) << " = ";
      if (node.op == Op::ParallelFor) out_ << use(node.parameters[k]) << " < ";
      out_ << use(node.operands[k]);
    }
    if (node.site != 0) out_ << " @" << node.site;
    const char* opening = " {\n";
    for (const Region& region : node.regions) {
      out_ << std::exchange(opening, " else {\n");
      for (const Node& inner : region) print_node(inner, indent + "  ");
      out_ << indent << '}';
    }
    out_ << '\n';
  }

  const Function& f_;
  std::vector<std::string> names_;
  int numbered_ = 0;
  std::ostringstream out_;
};

}  // namespace

std::string print(const Function& function) { return Printer(function).run(); }

}  // namespace gk::ir
