// Builds one kernel's program: gives every name that it uses a row or an address.
#pragma once

#include <unordered_map>

#include "program.h"
#include "syntax.h"

namespace ptxsim {

// The addresses of a module's functions and of its global and constant variables.
struct Addresses {
  std::map<const Variable*, uint64_t> variables;
  std::map<std::string, uint64_t> functions;
};

// A row plus a constant.
struct Location {
  Row base;
  int64_t offset = 0;
  Space space = Space::kGeneric;  // Of a variable.
  uint32_t size = 0;              // Of a variable in a frame.
};

class Linker {
 public:
  static Program link(const Source& source, const Addresses& addresses, const Function& kernel);

  Program& program() { return program_; }
  Row frame() const { return routine_->frame; }
  bool in_kernel() const { return function_->is_kernel; }

  Row constant(uint64_t bits);
  Row temporary() { return program_.row_count++; }
  void emit(const Instruction& instruction) { code_.push_back(instruction); }

  // These resolve a name as seen from the statement being decoded.
  std::optional<std::pair<Row, Type>> find_register(const std::string& name);
  std::optional<Row> find_special_register(const std::string& name);
  std::optional<Location> find_symbol(const std::string& name);
  int64_t label(const std::string& name) const;
  uint32_t branch_table(const std::string& name);

  // An indirect call might reach any of them.
  void require_all_functions();

 private:
  Linker(const Source& source, const Addresses& addresses)
      : source_(source), addresses_(addresses) {}

  void require(const Function& function);
  std::vector<Instruction> decode(const Function& function, Routine& routine);
  void lay_out_signature();
  void resolve_branches(const std::vector<int64_t>& starts);
  Location place(const Variable& variable);
  Extent place_in_frame(const Variable& variable);

  const Source& source_;
  const Addresses& addresses_;
  Program program_;
  std::vector<const Function*> required_;
  std::unordered_map<uint64_t, Row> constants_;
  std::unordered_map<std::string, Row> special_registers_;
  std::map<const Variable*, Location> placed_;
  std::optional<Row> dynamic_shared_;
  uint32_t dynamic_shared_alignment_ = 16;

  // Of the function being decoded.
  const Function* function_ = nullptr;
  const Statement* statement_ = nullptr;
  Routine* routine_ = nullptr;
  std::vector<Instruction> code_;
  std::vector<std::unordered_map<std::string, std::pair<Row, Type>>> registers_;  // By scope.
  std::vector<std::pair<uint32_t, size_t>> table_users_;  // A branch table and its instruction.
};

}  // namespace ptxsim
