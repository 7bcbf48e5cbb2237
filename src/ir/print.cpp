// The IR as text, for people.
#include <array>
#include <charconv>
#include <sstream>
#include <utility>

#include "ir/arrays.h"

namespace gk::ir {
namespace {

template <class Names, class Enum>
std::string word(const Names& names, Enum which) {
  return std::string(" ") + names[static_cast<int>(which)];
}

// Each kind of attribute as text, after a space.
struct AttributePrinter {
  static constexpr std::array kReductions = {"sum", "min"};

  const Function& f;

  std::string operator()(std::monostate /*none*/) const { return ""; }
  std::string operator()(MathFunction function) const {
    return std::string(" ") + info(function).name;
  }
  std::string operator()(Monoid monoid) const { return word(kMonoidNames, monoid); }
  std::string operator()(Runner runner) const { return word(kRunnerNames, runner); }
  std::string operator()(Library routine) const { return word(kLibraryNames, routine); }
  std::string operator()(Draw draw) const { return word(kDrawNames, draw); }
  std::string operator()(Warning kind) const {
    return " kind" + std::to_string(static_cast<int>(kind));
  }
  std::string operator()(RoutineId id) const { return ' ' + f.routines[id.index].name; }
  std::string operator()(ResultId id) const { return " result" + std::to_string(id.index); }

  std::string operator()(GeometryQuery query) const {
    constexpr std::array kNames = {"threadIdx", "blockIdx", "blockDim", "gridDim"};
    return word(kNames, query.which) + '.' + "xyz"[query.axis];
  }

  std::string operator()(AtomicAccess access) const {
    constexpr std::array kNames = {"read", "write", "exchange", "add", "min",
                                   "max",  "and",   "or",       "xor", "compare_and_swap"};
    return word(kNames, access.kind) +
           (access.failure_site != 0 ? " keeping_na@" + std::to_string(access.failure_site) : "");
  }

  std::string operator()(FenceOrder order) const {
    return word(std::array{"warp", "device"}, order.scope) + (order.is_internal ? " internal" : "");
  }

  std::string operator()(WorklistAction action) const {
    constexpr std::array kNames = {"items",   "length", "push",    "retry", "give",
                                   "reduced", "spare",  "barrier", "pass",  "lock_token",
                                   "wait",    "keep",   "round",   "pause"};
    static_assert(kNames.size() == static_cast<std::size_t>(WorklistOp::Pause) + 1);
    std::string text = word(kNames, action.op);
    if (action.op == WorklistOp::Give) text += word(kReductions, action.reduction);
    if (action.op == WorklistOp::Keep || action.op == WorklistOp::Pause)
      text += std::to_string(action.number);
    return text;
  }

  std::string operator()(InvokeOptions options) const {
    return word(kReductions, options.reduction) + (options.drains ? " drains" : "");
  }

  std::string operator()(TableId id) const {
    return " constants" + std::to_string(id.index) + " of " +
           std::to_string(f.tables[id.index].size());
  }

  std::string operator()(ScratchId id) const {
    return (f.scratch[id.index].is_shared ? " shared" : " local") + std::to_string(id.index);
  }

  std::string operator()(OriginId id) const {
    std::string sites;
    for (const int site : f.origins[id.index]) {
      if (site != 0) sites += (sites.empty() ? "@" : " @") + std::to_string(site);
    }
    return " from(" + sites + ')';
  }
};

std::string type_name(const ValueInfo& value) {
  if (!value.array.is_known()) return name_of(value.type);
  constexpr std::array kKinds = {"", "array", "buffer", "table"};
  const std::string kind = kKinds[static_cast<int>(value.array.kind)];
  return value.array.element ? kind + '<' + name_of(*value.array.element) + '>' : kind;
}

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
    return text + type_name(f_[value]);
  }

  void print_node(const Node& node, const std::string& indent) {
    out_ << indent;
    for (std::size_t k = 0; k < node.results.size(); ++k) {
      out_ << definition(node.results[k]) << (k + 1 < node.results.size() ? ", " : " = ");
    }
    out_ << info(node.op).name << std::visit(AttributePrinter{f_}, node.attribute);
    if (node.label != 0) out_ << " L" << node.label;
    for (std::size_t k = 0; k < node.operands.size(); ++k) {
      out_ << (k == 0 ? " " : ", ");
      if (node.op == Op::Loop) out_ << definition(node.parameters[k]) << " = ";
      if (node.op != Op::Loop && k < node.parameters.size())
        out_ << use(node.parameters[k]) << " < ";
      out_ << use(node.operands[k]);
    }
    if (node.site != 0) out_ << " @" << node.site;
    if (node.role != Role::Usual) out_ << " [" << kRoleNames[static_cast<int>(node.role)] << ']';
    if (node.returned_as) out_ << " [returned as " << info(*node.returned_as).name << ']';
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
