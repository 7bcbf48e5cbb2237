// The rules that ir/archive.h needs for the front end's structs, which hold R objects. An object is
// written as its number in a table, or else as its recipe, or else, if it is code that the front
// end made, as a copy.
#pragma once

#include "driver/object_table.h"
#include "front/reads.h"

// If this fails to compile, a Phrase has gained or lost a field.
template <>
inline constexpr std::size_t gk::ir::kFieldCount<gk::front::Phrase> = 7;

namespace gk {

// Thrown for an object that can be written in none of these ways.
struct Unwritable {};

class ProgramWriter final : public ir::FunctionWriter<ProgramWriter> {
 public:
  ProgramWriter(const ObjectTable& table, const front::ReadLog& log) : table_(table), log_(log) {}

  using FunctionWriter::write;
  void write(const SEXP& object);
  void write(const front::AccessPath& path);
  void write(const std::shared_ptr<const front::AccessPath>& path);
  void write(const front::Assumption& assumption);

  bool can_write(const front::AccessPath& path) const;

 private:
  void write_copy(SEXP object);

  const ObjectTable& table_;
  const front::ReadLog& log_;
  std::unordered_map<SEXP, int> placeholders_;
  int depth_ = 0;
};

class ProgramReader final : public ir::FunctionReader<ProgramReader> {
 public:
  // The objects that it gives are hung from `keeper`, a cons cell.
  ProgramReader(std::string_view bytes, const ObjectTable& table, SEXP keeper)
      : FunctionReader(bytes), table_(table), keeper_(keeper) {}

  using FunctionReader::read;
  void read(SEXP& object);
  void read(front::AccessPath& path);
  void read(std::shared_ptr<const front::AccessPath>& path);
  void read(std::vector<front::Phrase>& phrases);

 private:
  SEXP read_copy();
  SEXP keep(SEXP object) const { return front::r::hang(object, keeper_); }

  const ObjectTable& table_;
  SEXP keeper_;
  std::vector<SEXP> placeholders_;
};

}  // namespace gk
