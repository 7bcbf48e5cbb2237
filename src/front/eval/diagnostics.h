// Errors at compile time, and the checks and warnings that the code makes at run time.
#pragma once

#include "front/eval/part.h"

namespace gk::front {

class Diagnostics : public Part {
 public:
  using Part::Part;

  // The user's code that is being lowered.
  SourceLocation location;
  bool suppresses_warnings = false;

  // The prelude's code has no location of its own, since its errors belong to its caller.
  SourceLocation location_of(SEXP code) const;

  [[noreturn]] void refuse(const std::string& message, const std::string& hint = "") const;
  // Records a message for run time, and gives its number.
  int site(std::vector<Phrase> message, const std::string& hint = "");
  void check(ir::Value holds, std::vector<Phrase> message, const std::vector<Scalar>& details = {},
             const std::string& hint = "");
  [[noreturn]] void fail(std::vector<Phrase> message, const std::vector<Scalar>& details = {});
  void warn(ir::Value when, const std::string& message);

 private:
  std::vector<SEXP> chain() const;

  std::vector<std::string> warnings_ = {"NAs produced by integer overflow"};  // By kind.
};

// What a `check` or a `fail` takes for these numbers.
ir::Values detail_operands(const std::vector<Scalar>& details);
// Stands for the number at `position` among a failure's details.
Phrase detail(int position, RType type);

// Whether it is a name of the compiler's own, which messages leave out.
inline bool is_hidden(SEXP code) {
  if (TYPEOF(code) != SYMSXP) return false;
  const char* name = CHAR(PRINTNAME(code));
  return name[0] == '*' && name[1] != '\0';
}

// The name of a variable in backquotes, or else `otherwise`.
std::string mention(const Lowering& cx, SEXP code, const std::string& otherwise);

}  // namespace gk::front
