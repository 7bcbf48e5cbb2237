// Turns one statement into instructions. Each opcode has a rule, which takes the modifiers that it
// understands; any left over fail the load, so nothing is ignored by accident.
#pragma once

#include <initializer_list>

#include "linker.h"
#include "warp.h"

namespace ptxsim {

class Decoder {
 public:
  Decoder(Linker& linker, const Statement& statement);

  void decode();

  Linker& linker() { return linker_; }
  const std::string& opcode() const { return statement_.opcode; }
  [[noreturn]] void reject(const std::string& why) const;
  void require(bool condition, const char* why = "unsupported form") const {
    if (!condition) reject(why);
  }

  bool has(std::string_view modifier) const;
  bool take(std::string_view modifier);
  // The position in `choices` of the one that was there, or -1.
  int take_one_of(std::initializer_list<std::string_view> choices);
  Type take_type();
  Space take_space();

  size_t operand_count() const { return statement_.operands.size(); }
  const Operand& operand(size_t index);

  Row result(const Operand& operand, Type type);
  Row input(const Operand& operand, Type type);
  Row result(size_t index, Type type) { return result(operand(index), type); }
  Row input(size_t index, Type type) { return input(operand(index), type); }
  // `d` or `d|p`. The sink stands in for an absent p.
  std::pair<Row, Row> result_pair(size_t index, Type type);
  // A register, a variable or a number, plus any offset.
  Location location(const Operand& operand);

  // An instruction with this statement's guard and line, for the caller to finish and emit.
  Instruction make(Handler run, std::initializer_list<Row> rows, uint32_t mode = 0) const;
  void emit(const Instruction& instruction) { linker_.emit(instruction); }
  void emit(Handler run, std::initializer_list<Row> rows, uint32_t mode = 0) {
    emit(make(run, rows, mode));
  }
  // The common shape: one result, then `inputs` operands, all of one type.
  void emit_uniform(Handler run, Type type, size_t inputs, uint32_t mode = 0);

 private:
  Linker& linker_;
  const Statement& statement_;
  std::vector<std::string_view> modifiers_;  // Those not yet taken.
  size_t operands_used_ = 0;
  Instruction prototype_;
};

using Rule = void (*)(Decoder&);
using Rules = std::unordered_map<std::string_view, Rule>;

// One for each ops_*.cpp.
Rules integer_rules();
Rules bit_rules();
Rules float_rules();
Rules compare_rules();
Rules convert_rules();
Rules memory_rules();
Rules control_rules();
Rules synchronization_rules();

}  // namespace ptxsim
