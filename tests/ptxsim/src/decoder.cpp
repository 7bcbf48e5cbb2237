#include "decoder.h"

#include <algorithm>

namespace ptxsim {
namespace {

Rules merged(std::initializer_list<Rules> families) {
  Rules all;
  for (const Rules& family : families) all.insert(family.begin(), family.end());
  return all;
}

// `add` and its kin have a rule in two families; the type decides between them.
Rule find_rule(const Statement& statement) {
  static const Rules for_floats = float_rules();
  static const Rules others =
      merged({integer_rules(), bit_rules(), compare_rules(), convert_rules(), memory_rules(),
              control_rules(), synchronization_rules(), for_floats});
  const auto& modifiers = statement.modifiers;
  const bool on_floats = std::any_of(modifiers.begin(), modifiers.end(),
                                     [](const std::string& m) { return m == "f32" || m == "f64"; });
  const Rules& rules = on_floats && for_floats.count(statement.opcode) ? for_floats : others;
  const auto found = rules.find(statement.opcode);
  return found == rules.end() ? nullptr : found->second;
}

void negate_predicate(const Instruction& in, Warp& warp, Lanes lanes) {
  warp.set_predicate(in.rows[0], lanes, ~warp.predicate(in.rows[1]));
}

}  // namespace

Decoder::Decoder(Linker& linker, const Statement& statement)
    : linker_(linker),
      statement_(statement),
      modifiers_(statement.modifiers.begin(), statement.modifiers.end()) {
  prototype_.line = statement.line;
}

void Decoder::decode() {
  const Rule rule = find_rule(statement_);
  require(rule != nullptr, "unknown opcode");
  if (statement_.guard) {
    prototype_.guard = result(*statement_.guard, kPred);
    prototype_.guard_negated = statement_.guard->negated;
  }
  rule(*this);
  if (!modifiers_.empty()) reject("unsupported modifier ." + std::string(modifiers_.front()));
  require(operands_used_ == operand_count(), "too many operands");
}

void Decoder::reject(const std::string& why) const {
  std::string spelling = statement_.opcode;
  for (const std::string& modifier : statement_.modifiers) spelling += "." + modifier;
  reject_ptx(statement_.line, why + " in '" + spelling + "'");
}

bool Decoder::has(std::string_view modifier) const {
  return std::count(modifiers_.begin(), modifiers_.end(), modifier) > 0;
}

bool Decoder::take(std::string_view modifier) {
  const auto found = std::find(modifiers_.begin(), modifiers_.end(), modifier);
  if (found == modifiers_.end()) return false;
  modifiers_.erase(found);
  return true;
}

int Decoder::take_one_of(std::initializer_list<std::string_view> choices) {
  for (const std::string_view& choice : choices)
    if (take(choice)) return &choice - choices.begin();
  return -1;
}

Type Decoder::take_type() {
  for (std::string_view modifier : modifiers_) {
    if (const std::optional<Type> type = type_named(modifier)) {
      take(modifier);
      return *type;
    }
  }
  reject("missing or unsupported type");
}

Space Decoder::take_space() {
  for (std::string_view modifier : modifiers_) {
    if (const std::optional<Space> space = space_named(modifier)) {
      take(modifier);
      return *space;
    }
  }
  return Space::kGeneric;
}

const Operand& Decoder::operand(size_t index) {
  require(index < operand_count(), "too few operands");
  operands_used_ = std::max(operands_used_, index + 1);
  return statement_.operands[index];
}

Row Decoder::result(const Operand& operand, Type type) {
  require(operand.form == Operand::kName && operand.bits == 0, "expected a register");
  if (operand.name == "_") return kSinkRow;
  const auto found = linker_.find_register(operand.name);
  if (!found) reject("unknown register '" + operand.name + "'");
  const auto [row, declared] = *found;
  if ((declared.kind == Type::kPredicate) != (type.kind == Type::kPredicate) ||
      declared.bytes < type.bytes)
    reject("register '" + operand.name + "' has the wrong type");
  return row;
}

Row Decoder::input(const Operand& operand, Type type) {
  if (operand.form == Operand::kInteger && type.kind == Type::kPredicate)
    return operand.bits ? kTrueRow : linker_.constant(0);
  if (operand.form == Operand::kInteger || operand.form == Operand::kSingle ||
      operand.form == Operand::kDouble)
    return linker_.constant(operand.literal_as(type));
  if (!linker_.find_register(operand.name))
    if (const std::optional<Row> special = linker_.find_special_register(operand.name))
      return *special;
  const Row row = result(operand, type);
  if (!operand.negated) return row;
  require(type.kind == Type::kPredicate, "'!' needs a predicate");
  const Row negated = linker_.temporary();
  emit(negate_predicate, {negated, row});
  return negated;
}

std::pair<Row, Row> Decoder::result_pair(size_t index, Type type) {
  const Operand& written = operand(index);
  if (written.form != Operand::kPair) return {result(written, type), kSinkRow};
  return {result(written.items[0], type), result(written.items[1], kPred)};
}

Location Decoder::location(const Operand& operand) {
  const int64_t offset = operand.bits;
  if (operand.form == Operand::kInteger) return {linker_.constant(0), offset};
  require(operand.form == Operand::kName, "expected an address");
  if (const auto found = linker_.find_register(operand.name)) return {found->first, offset};
  std::optional<Location> symbol = linker_.find_symbol(operand.name);
  if (!symbol) reject("unresolved name '" + operand.name + "'");
  symbol->offset += offset;
  return *symbol;
}

Instruction Decoder::make(Handler run, std::initializer_list<Row> rows, uint32_t mode) const {
  require(run != nullptr, "unsupported type");
  Instruction instruction = prototype_;
  instruction.run = run;
  instruction.mode = mode;
  std::copy(rows.begin(), rows.end(), instruction.rows);
  return instruction;
}

void Decoder::emit_uniform(Handler run, Type type, size_t inputs, uint32_t mode) {
  Instruction instruction = make(run, {result(0, type)}, mode);
  for (size_t index = 1; index <= inputs; ++index) instruction.rows[index] = input(index, type);
  emit(instruction);
}

}  // namespace ptxsim
