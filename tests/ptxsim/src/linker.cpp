#include "linker.h"

#include <algorithm>
#include <cstdlib>

#include "decoder.h"
#include "layout.h"
#include "row_allocation.h"
#include "special_registers.h"

namespace ptxsim {
namespace {

// The type of register `name`, declared either alone or as one of `stem<count>`.
std::optional<Type> declared_type(const Scope& scope, const std::string& name) {
  for (size_t stem = name.size(); stem > 0; --stem) {
    const auto [first, last] = scope.registers.equal_range(name.substr(0, stem));
    for (auto found = first; found != last; ++found) {
      const auto& [type, count] = found->second;
      if (stem == name.size() ? count == 0 : std::strtoull(&name[stem], nullptr, 10) < count)
        return type;
    }
    if (name[stem - 1] < '0' || name[stem - 1] > '9') break;
  }
  return std::nullopt;
}

Extent append(uint32_t& used, const Variable& variable, uint32_t limit, const char* what) {
  const uint64_t offset = round_up(used, variable.alignment);
  if (offset + variable.size > limit)
    reject_ptx(variable.line, "more than " + std::to_string(limit) + " bytes of " + what);
  used = offset + variable.size;
  return {static_cast<uint32_t>(offset), static_cast<uint32_t>(variable.size)};
}

}  // namespace

Program Linker::link(const Source& source, const Addresses& addresses, const Function& kernel) {
  Linker linker(source, addresses);
  Program& program = linker.program_;
  program.constants.push_back({kTrueRow, kAllLanes});

  std::vector<Definition> definitions;
  definitions.push_back({&program.kernel, linker.decode(kernel, program.kernel)});
  for (size_t done = 0; done < linker.required_.size(); ++done) {
    const Function& function = *linker.required_[done];
    Routine& routine = program.functions[addresses.functions.at(function.name)];
    definitions.push_back({&routine, linker.decode(function, routine)});
  }

  program.dynamic_shared_start = kReservedSharedBytes + program.static_shared_bytes;
  if (linker.dynamic_shared_) {
    program.dynamic_shared_start =
        round_up(program.dynamic_shared_start, linker.dynamic_shared_alignment_);
    program.constants.push_back({*linker.dynamic_shared_, program.dynamic_shared_start});
  }
  allocate_rows(program, definitions);

  // The lowest pc runs first. With callees before callers, lanes that skip a call wait for it.
  for (auto part = definitions.rbegin(); part != definitions.rend(); ++part) {
    part->routine->entry = program.code.size();
    program.code.insert(program.code.end(), part->code.begin(), part->code.end());
  }
  return std::move(program);
}

std::vector<Instruction> Linker::decode(const Function& function, Routine& routine) {
  function_ = &function;
  routine_ = &routine;
  code_.clear();
  table_users_.clear();
  registers_.assign(function.scopes.size(), {});
  lay_out_signature();

  const Statement final_return{"ret", {}, {}, std::nullopt, 0, function.line};
  std::vector<int64_t> starts;
  for (size_t index = 0; index <= function.body.size(); ++index) {
    starts.push_back(code_.size());
    statement_ = index < function.body.size() ? &function.body[index] : &final_return;
    Decoder(*this, *statement_).decode();
    // A statement's cost goes to the last of the instructions that it became.
    if (starts.back() < static_cast<int64_t>(code_.size()) && code_.back().kind == Kind::kFree)
      code_.back().kind = kind_of(*statement_);
  }
  statement_ = nullptr;
  resolve_branches(starts);
  return lay_out(code_, program_.branch_tables);
}

void Linker::lay_out_signature() {
  if (in_kernel()) {
    routine_->frame = constant(0);
    const uint32_t limit = source_.version < 8.1 ? kOldParameterBytes : kMaxParameterBytes;
    for (const Variable& parameter : function_->parameters) {
      const Extent at = append(program_.parameter_bytes, parameter, limit, "parameters");
      routine_->parameters.push_back(at);
      placed_[&parameter] = {constant(0), at.offset, Space::kParam};
    }
    return;
  }
  routine_->frame = temporary();
  for (const Variable& parameter : function_->parameters)
    routine_->parameters.push_back(place_in_frame(parameter));
  for (const Variable& result : function_->results)
    routine_->results.push_back(place_in_frame(result));
}

// Turns statement numbers into distances, which stay true wherever the function is put.
void Linker::resolve_branches(const std::vector<int64_t>& starts) {
  for (size_t at = 0; at < code_.size(); ++at)
    if (code_[at].flow == Flow::kBranch) code_[at].offset = starts[code_[at].offset] - at;
  for (const auto& [table, at] : table_users_)
    for (int64_t& target : program_.branch_tables[table]) target = starts[target] - at;
}

Row Linker::constant(uint64_t bits) {
  const auto [found, is_new] = constants_.try_emplace(bits, program_.row_count);
  if (is_new) program_.constants.push_back({temporary(), bits});
  return found->second;
}

std::optional<std::pair<Row, Type>> Linker::find_register(const std::string& name) {
  for (int scope = statement_->scope; scope >= 0; scope = function_->scopes[scope].parent) {
    if (const auto found = registers_[scope].find(name); found != registers_[scope].end())
      return found->second;
    if (const std::optional<Type> type = declared_type(function_->scopes[scope], name))
      return registers_[scope][name] = {temporary(), *type};
  }
  return std::nullopt;
}

std::optional<Row> Linker::find_special_register(const std::string& name) {
  if (const auto found = special_registers_.find(name); found != special_registers_.end())
    return found->second;
  std::optional<SpecialRegister> special = special_register_named(name);
  if (!special) return std::nullopt;
  special->row = temporary();
  program_.special_registers.push_back(*special);
  return special_registers_[name] = special->row;
}

std::optional<Location> Linker::find_symbol(const std::string& name) {
  for (int scope = statement_->scope; scope >= 0; scope = function_->scopes[scope].parent) {
    const auto& variables = function_->scopes[scope].variables;
    if (const auto found = variables.find(name); found != variables.end())
      return place(found->second);
  }
  for (const auto* list : {&function_->parameters, &function_->results, &source_.variables})
    for (const Variable& variable : *list)
      if (variable.name == name) return place(variable);
  for (const Function& function : source_.functions) {
    if (function.name != name || function.is_kernel) continue;
    require(function);
    return Location{constant(addresses_.functions.at(name))};
  }
  return std::nullopt;
}

Location Linker::place(const Variable& variable) {
  if (const auto found = placed_.find(&variable); found != placed_.end()) return found->second;
  if (variable.space == Space::kLocal || variable.space == Space::kParam) {
    place_in_frame(variable);
    return placed_[&variable];
  }
  Location location{constant(0), 0, variable.space};
  if (variable.space != Space::kShared) {
    if (variable.is_extern)
      reject_ptx(statement_->line, "unresolved extern '" + variable.name + "'");
    location.offset = addresses_.variables.at(&variable);
  } else if (variable.size == 0) {
    // Follows the static variables, whose total is not known yet.
    if (!dynamic_shared_) dynamic_shared_ = temporary();
    dynamic_shared_alignment_ = std::max(dynamic_shared_alignment_, variable.alignment);
    location.base = *dynamic_shared_;
  } else {
    location.offset = kReservedSharedBytes + append(program_.static_shared_bytes, variable,
                                                    kDefaultSharedBytes, "static shared memory")
                                                 .offset;
  }
  return placed_[&variable] = location;
}

// The arguments and results of calls live in local memory, like a C stack frame.
Extent Linker::place_in_frame(const Variable& variable) {
  const Extent at = append(routine_->frame_size, variable, kMaxLocalBytes, "local memory");
  placed_[&variable] = {routine_->frame, at.offset, Space::kLocal, at.size};
  return at;
}

int64_t Linker::label(const std::string& name) const {
  for (int scope = statement_->scope; scope >= 0; scope = function_->scopes[scope].parent) {
    const auto& labels = function_->scopes[scope].labels;
    if (const auto found = labels.find(name); found != labels.end()) return found->second;
  }
  reject_ptx(statement_->line, "unknown label '" + name + "'");
}

uint32_t Linker::branch_table(const std::string& name) {
  for (int scope = statement_->scope; scope >= 0; scope = function_->scopes[scope].parent) {
    const auto& tables = function_->scopes[scope].branch_tables;
    const auto found = tables.find(name);
    if (found == tables.end()) continue;
    const uint32_t table = program_.branch_tables.size();
    program_.branch_tables.emplace_back();
    for (const std::string& target : found->second)
      program_.branch_tables[table].push_back(label(target));
    table_users_.emplace_back(table, code_.size());
    return table;
  }
  reject_ptx(statement_->line, "unknown branch table '" + name + "'");
}

void Linker::require(const Function& function) {
  if (std::find(required_.begin(), required_.end(), &function) == required_.end())
    required_.push_back(&function);
}

void Linker::require_all_functions() {
  for (const Function& function : source_.functions)
    if (!function.is_kernel) require(function);
}

}  // namespace ptxsim
