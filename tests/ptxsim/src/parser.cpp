#include <charconv>

#include "bits.h"
#include "device.h"
#include "error.h"
#include "lexer.h"
#include "memory.h"
#include "syntax.h"

namespace ptxsim {
namespace {

class Parser {
 public:
  explicit Parser(std::string_view text) : tokens_(tokenize(text)) {}

  Source module() {
    header();
    while (peek().kind != Token::kEnd) {
      if (skip_debug_directive()) continue;
      const bool is_extern = accept(".extern");
      if (!is_extern) accept_any({".visible", ".weak", ".common"});
      if (peek().text == ".entry" || peek().text == ".func") {
        function();
      } else {
        for (Variable& declared : variables()) {
          declared.is_extern = is_extern;
          source_.variables.push_back(std::move(declared));
        }
      }
    }
    return std::move(source_);
  }

 private:
  const Token& peek(size_t ahead = 0) const {
    return tokens_[std::min(at_ + ahead, tokens_.size() - 1)];
  }

  [[noreturn]] void unexpected(const std::string& wanted) const {
    reject_ptx(peek().line, "expected " + wanted + " at '" + std::string(peek().text) + "'");
  }

  bool accept(std::string_view text) {
    if (peek().text != text) return false;
    ++at_;
    return true;
  }

  bool accept_any(std::initializer_list<std::string_view> texts) {
    for (std::string_view text : texts)
      if (accept(text)) return true;
    return false;
  }

  void expect(std::string_view text) {
    if (!accept(text)) unexpected("'" + std::string(text) + "'");
  }

  std::string_view take(Token::Kind kind, const char* wanted) {
    if (peek().kind != kind) unexpected(wanted);
    return tokens_[at_++].text;
  }

  std::string name() { return std::string(take(Token::kWord, "a name")); }

  void skip_past(std::string_view text) {
    for (; !accept(text); ++at_)
      if (peek().kind == Token::kEnd) expect(text);
  }

  bool skip_debug_directive() {
    const int line = peek().line;
    if (accept_any({".file", ".loc"})) {
      while (peek().line == line && peek().kind != Token::kEnd) ++at_;
    } else if (accept(".section")) {
      skip_past("}");
    } else if (accept(".pragma")) {
      skip_past(";");
    } else {
      return false;
    }
    return true;
  }

  void header() {
    expect(".version");
    source_.version = from_bits<double>(number().literal_as({Type::kFloat, 8}));
    if (source_.version > kNewestPtxVersion)
      throw Error{kUnsupportedPtxVersion, "the .version is newer than this driver"};
    expect(".target");
    const std::string target = name();
    if (target.rfind("sm_", 0) == 0)
      std::from_chars(target.data() + 3, target.data() + target.size(), source_.architecture);
    if (source_.architecture == 0 || source_.architecture > card().architecture)
      reject_ptx(peek().line, "target " + target + " does not run on this device");
    while (accept(",")) name();
    expect(".address_size");
    expect("64");
  }

  Operand number() {
    const bool negative = accept("-");
    std::string_view text = take(Token::kNumber, "a number");
    if (text.back() == 'U') text.remove_suffix(1);
    const char* end = text.data() + text.size();
    const char prefix = text.size() > 2 && text[0] == '0' ? text[1] | 0x20 : 0;
    Operand result;
    result.form = prefix == 'f'   ? Operand::kSingle
                  : prefix == 'd' ? Operand::kDouble
                                  : Operand::kInteger;
    std::from_chars_result read;
    if (prefix == 'f' || prefix == 'd' || prefix == 'x' || prefix == 'b') {
      read = std::from_chars(text.data() + 2, end, result.bits, prefix == 'b' ? 2 : 16);
    } else if (text.find_first_of(".eE") != text.npos) {
      double value = 0;
      read = std::from_chars(text.data(), end, value);
      result.form = Operand::kDouble;
      result.bits = to_bits(value);
    } else {
      read = std::from_chars(text.data(), end, result.bits, text[0] == '0' ? 8 : 10);
    }
    if (read.ptr != end || read.ec != std::errc())
      reject_ptx(peek().line, "malformed number '" + std::string(text) + "'");
    if (negative && result.form == Operand::kInteger) result.bits = -result.bits;
    if (negative && result.form == Operand::kSingle) result.bits ^= 1ull << 31;
    if (negative && result.form == Operand::kDouble) result.bits ^= 1ull << 63;
    return result;
  }

  uint64_t integer() {
    const Operand value = number();
    if (value.form != Operand::kInteger) reject_ptx(peek().line, "expected an integer");
    return value.bits;
  }

  uint64_t offset() { return accept("+") || peek().text == "-" ? integer() : 0; }

  Operand simple_operand() {
    if (peek().kind == Token::kNumber || peek().text == "-") return number();
    Operand result;
    if (accept("WARP_SZ")) {
      result.form = Operand::kInteger;
      result.bits = kWarpSize;
      return result;
    }
    result.negated = accept("!");
    result.name = name();
    if (peek().kind == Token::kDotted) result.name += tokens_[at_++].text;  // %tid.x
    result.bits = offset();
    return result;
  }

  Operand operand() {
    Operand result;
    if (accept("[")) {
      result.form = Operand::kAddress;
      result.items = {simple_operand()};
      expect("]");
    } else if (const bool braces = accept("{"); braces || accept("(")) {
      const char* closer = braces ? "}" : ")";
      result.form = Operand::kList;
      while (!accept(closer)) {
        if (!result.items.empty()) expect(",");
        result.items.push_back(simple_operand());
      }
    } else {
      Operand first = simple_operand();
      if (!accept("|")) return first;
      result.form = Operand::kPair;
      result.items = {first, simple_operand()};
    }
    return result;
  }

  Type type() {
    const std::optional<Type> found = type_named(peek().text.substr(1));
    // Inline assembly declares half-precision registers that scalar code never touches.
    if (accept(".f16")) return {Type::kBits, 2};
    if (!found) unexpected("a type");
    ++at_;
    return *found;
  }

  // Constant and global memory have generic addresses here, so generic(x) is just x.
  Operand initial_value() {
    if (peek(1).text != "(" || !accept("generic")) return simple_operand();
    expect("(");
    Operand result = simple_operand();
    expect(")");
    result.bits += offset();
    return result;
  }

  void initializers(std::vector<Initializer>& into) {
    int depth = 0;
    do {
      while (accept("{")) ++depth;
      if (peek().kind == Token::kNumber && peek(1).text == "(") {
        const uint64_t mask = integer();
        expect("(");
        into.push_back({initial_value(), mask});
        expect(")");
      } else {
        into.push_back({initial_value()});
      }
      while (depth > 0 && accept("}")) --depth;
    } while (depth > 0 && accept(","));
    if (depth > 0) expect("}");
  }

  // The part of a declaration that comes before the names.
  Variable variable_kind() {
    Variable result{};
    result.line = peek().line;
    const std::optional<Space> space = space_named(peek().text.substr(1));
    if (!space) unexpected("a declaration");
    ++at_;
    result.space = *space;
    const uint64_t alignment = accept(".align") ? integer() : 0;
    if (alignment & (alignment - 1) || alignment > kMaxAllocatedBytes / 2)
      reject_ptx(result.line, "bad alignment");
    const int width = accept(".v2") ? 2 : accept(".v4") ? 4 : 1;
    result.type = type();
    if (result.type.kind == Type::kPredicate) reject_ptx(result.line, ".pred needs .reg");
    result.size = result.type.bytes * width;
    result.alignment = std::max(alignment, result.size);
    if (accept(".ptr")) {  // Describes what the parameter points to, not the parameter.
      accept_any({".global", ".shared", ".const", ".local"});
      if (accept(".align")) integer();
    }
    return result;
  }

  Variable variable(Variable result) {
    result.name = name();
    while (accept("[")) {
      const uint64_t count = peek().text == "]" ? 0 : integer();
      if (__builtin_mul_overflow(result.size, count, &result.size) ||
          result.size > kMaxAllocatedBytes)
        reject_ptx(result.line, "'" + result.name + "' is too large");
      expect("]");
    }
    if (accept("=")) initializers(result.initializers);
    const uint64_t initialized = result.initializers.size() * result.type.bytes;
    if (result.size == 0) result.size = initialized;
    if (initialized > result.size) reject_ptx(result.line, "too many initial values");
    return result;
  }

  std::vector<Variable> variables() {
    const Variable kind = variable_kind();
    std::vector<Variable> result;
    do result.push_back(variable(kind));
    while (accept(","));
    expect(";");
    return result;
  }

  std::vector<Variable> parameters() {
    std::vector<Variable> result;
    if (!accept("(")) return result;
    while (!accept(")")) {
      if (!result.empty()) expect(",");
      if (peek().text != ".param") unexpected("'.param'");
      result.push_back(variable(variable_kind()));
    }
    return result;
  }

  std::array<uint32_t, 3> extents() {
    std::array<uint32_t, 3> result = {1, 1, 1};
    size_t axis = 0;
    do result[axis++] = integer();
    while (axis < 3 && accept(","));
    return result;
  }

  void function() {
    Function result;
    result.line = peek().line;
    result.is_kernel = tokens_[at_++].text == ".entry";
    result.results = parameters();
    result.name = name();
    result.parameters = parameters();
    while (peek().kind == Token::kDotted) {
      if (accept(".maxntid")) {
        const auto limit = extents();
        result.max_threads = uint64_t{limit[0]} * limit[1] * limit[2];
      } else if (accept(".reqntid")) {
        result.required_block = extents();
      } else if (accept_any({".minnctapersm", ".maxnctapersm", ".maxnreg"})) {
        integer();
      } else if (!accept(".noreturn") && !skip_debug_directive()) {
        unexpected("a function body");
      }
    }
    if (accept(";")) return;
    body(result);
    for (const Function& other : source_.functions)
      if (other.name == result.name)
        reject_ptx(result.line, "'" + other.name + "' is defined twice");
    source_.functions.push_back(std::move(result));
  }

  void body(Function& function) {
    expect("{");
    function.scopes.emplace_back();
    for (int scope = 0; scope >= 0;) {
      if (skip_debug_directive()) continue;
      if (accept("{")) {
        function.scopes.emplace_back().parent = scope;
        scope = function.scopes.size() - 1;
      } else if (accept("}")) {
        scope = function.scopes[scope].parent;
      } else if (accept(".reg")) {
        registers(function.scopes[scope]);
      } else if (peek().kind == Token::kDotted) {
        for (const Variable& declared : variables())
          function.scopes[scope].variables.emplace(declared.name, declared);
      } else if (peek(1).text == ":") {
        label(function.scopes[scope], function.body.size());
      } else {
        function.body.push_back(statement(scope));
      }
    }
  }

  void registers(Scope& scope) {
    const Type declared = type();
    do {
      const std::string stem = name();
      uint64_t count = 0;
      if (accept("<")) {
        count = integer();
        expect(">");
      }
      scope.registers.insert({stem, {declared, count}});
    } while (accept(","));
    expect(";");
  }

  void label(Scope& scope, size_t position) {
    const std::string text = name();
    expect(":");
    if (accept(".branchtargets")) {
      do scope.branch_tables[text].push_back(name());
      while (accept(","));
      expect(";");
    } else if (accept_any({".callprototype", ".calltargets"})) {
      skip_past(";");  // Each call is checked against the function that it reaches.
    } else if (!scope.labels.emplace(text, position).second) {
      reject_ptx(peek().line, "label '" + text + "' is defined twice");
    }
  }

  Statement statement(int scope) {
    Statement result;
    result.scope = scope;
    result.line = peek().line;
    if (accept("@")) result.guard = simple_operand();
    result.opcode = take(Token::kWord, "an instruction");
    while (peek().kind == Token::kDotted)
      result.modifiers.emplace_back(tokens_[at_++].text.substr(1));
    while (!accept(";")) {
      if (!result.operands.empty()) expect(",");
      result.operands.push_back(operand());
    }
    return result;
  }

  std::vector<Token> tokens_;
  size_t at_ = 0;
  Source source_;
};

}  // namespace

uint64_t Operand::literal_as(Type type) const {
  if (type.kind != Type::kFloat) return bits;
  if (form == (type.bytes == 4 ? kSingle : kDouble)) return bits;
  const double value = form == kInteger  ? static_cast<double>(from_bits<int64_t>(bits))
                       : form == kSingle ? from_bits<float>(bits)
                                         : from_bits<double>(bits);
  return type.bytes == 4 ? to_bits(static_cast<float>(value)) : to_bits(value);
}

std::optional<Type> type_named(std::string_view name) {
  if (name == "pred") return kPred;
  if (name.empty()) return std::nullopt;
  const std::string_view width = name.substr(1);
  const uint32_t bytes = width == "8"    ? 1
                         : width == "16" ? 2
                         : width == "32" ? 4
                         : width == "64" ? 8
                                         : 0;
  if (bytes == 0) return std::nullopt;
  if (name[0] == 'b') return Type{Type::kBits, bytes};
  if (name[0] == 'u') return Type{Type::kUnsigned, bytes};
  if (name[0] == 's') return Type{Type::kSigned, bytes};
  if (name[0] == 'f' && bytes >= 4) return Type{Type::kFloat, bytes};
  return std::nullopt;
}

std::optional<Space> space_named(std::string_view name) {
  if (name == "global") return Space::kGlobal;
  if (name == "const") return Space::kConst;
  if (name == "shared" || name == "shared::cta") return Space::kShared;
  if (name == "local") return Space::kLocal;
  if (name == "param" || name == "param::entry" || name == "param::func") return Space::kParam;
  return std::nullopt;
}

Source parse(std::string_view text) { return Parser(text).module(); }

}  // namespace ptxsim
