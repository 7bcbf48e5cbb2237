// The front end's face: an R function goes in, and IR comes out with all that a launch must know.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "front/r.h"
#include "ir/error.h"
#include "ir/ir.h"

namespace gk::front {

using ir::RType;

// Where in the user's code. R keeps a srcref only for whole statements, and often none.
struct SourceLocation {
  SEXP code = R_NilValue;
  SEXP srcref = R_NilValue;
};

// Code that cannot be compiled.
struct UserError : CompileError {
  UserError(const SourceLocation& place, const std::string& message, std::string hint)
      : CompileError(message), place(place), hint(std::move(hint)) {}
  SourceLocation place;
  std::string hint;
  std::vector<SEXP> chain;  // As a site's.
};

// Part of a message that is put together only if a launch fails.
struct Phrase {
  enum class Kind : std::uint8_t { Text, Code, Detail, Call };

  Phrase(std::string words) : text(std::move(words)) {}  // NOLINT: reads best when implicit
  Phrase(const char* words) : text(words) {}             // NOLINT: likewise

  Kind kind = Kind::Text;
  std::string text;            // The words, or the name of the function to call.
  SEXP code = R_NilValue;      // To quote.
  int detail = 0;              // Which of the report's numbers,
  RType type = RType::Double;  // and as what type.
  std::vector<Phrase> arguments;
  std::string name;  // As an argument of a call.
};

// A place where a launch can fail or warn.
struct Site {
  SourceLocation place;
  std::vector<Phrase> message;
  std::string hint;
  // For the checker, where an element of a reference is read or written.
  struct Array {
    ir::Values extents;
    int parts;
    ir::Values subscripts;  // As the user's code gave them, if it did.
    bool is_internal;       // The prelude made it.
  };
  std::optional<Array> array{};
  // The failure is the user's own `stop()` or an NA in a condition, and no limit of the compiler's.
  bool is_final = false;
  // The user's calls that lead here, from the outermost.
  std::vector<SEXP> chain{};
  // In place of the message: the code that R is to evaluate, as a position in `Program::calls`.
  std::optional<std::size_t> call{};
  // Whether that code is output, or gives the arguments of one of these functions of R.
  enum class Action : std::uint8_t { Output, Warning, Stop, StopIfNot };
  Action action = Action::Output;
  // Likewise, the values so far of what `<<-` assigns, in case R jumps out of that call.
  std::optional<std::size_t> outputs{};
};

// How to find a value at a launch.
struct AccessPath {
  struct Step {
    enum class Kind : std::uint8_t {
      Name,
      PartialName,
      Position,
      Chosen,  // A plain vector of numbers, at the position that the argument `position` gives.
      Length,
      ListClass,
      Rows,
      Unsorted,
      Attribute,
      AttributeNames,
      DimNames,
      Utf8,
      Equals,   // Whether it is the one string `name`.
      Nesting,  // Whether a closure's environment is the call's: NA if it is inside that.
      Option,   // R's option of this name.
      Locale,
      Call,     // Of `function`.
      Prepared  // By the function of the package that has this name.
    };
    Kind kind;
    std::string name;
    int position = 0;
    SEXP function = nullptr;
  };

  std::string name;   // As the code spells it.
  int argument = -1;  // Otherwise it is found from the environment.
  SEXP environment = nullptr;
  SEXP symbol = nullptr;
  bool is_called = false;
  std::vector<Step> steps{};  // Into a list, or to a fact about it.
  SEXP constant = nullptr;    // If it is one of the program's own objects.
  // If the environment differs from call to call, this finds it or a closure that has it.
  // `environment` is then an empty placeholder, which only tells one such scope from another.
  std::shared_ptr<const AccessPath> scope{};
};

// A constant of the code has a name alone.
inline bool is_findable(const AccessPath& source) {
  return source.argument >= 0 || source.symbol != nullptr;
}

// What the source holds now, or null. `arguments` has R_MissingArg for each that is not given. A
// region has one more argument than formals, which is the environment of the call.
SEXP fetch(const AccessPath& source, const std::vector<SEXP>& arguments);
SEXP take_step(SEXP list, const AccessPath::Step& step);
// The environment from which the source's name is sought now, or null.
SEXP fetch_environment(const AccessPath& source, const std::vector<SEXP>& arguments);

// Bit for bit, and with environments compared by identity. Either may be null.
bool is_same(SEXP found, SEXP expected);

// The code was compiled for this value, or for its absence.
struct Guard {
  enum class Match : std::uint8_t {
    Identical,
    Code,  // A closure with these formals and this body. `expected` is a list of the two.
    Class  // An object of this type and class. `expected` is a list of the two.
  };
  AccessPath source;
  SEXP expected;
  Match match = Match::Identical;

  bool holds(const std::vector<SEXP>& arguments) const;
};

// What evaluating an argument could do that R code can observe.
enum class Effects : std::uint8_t {
  None,
  Ordinary,  // It calls only functions that the compiler knows, so it may draw, warn or fail.
  Any
};

// Stands among the arguments for a promise that must not be forced until the code needs it.
SEXP pending_argument(Effects effects);

// An argument by its position, or one of those in `...`.
struct ArgumentPosition {
  int formal;
  int dot = -1;
};

// Numbers that reach the code through parameters.
struct Input {
  AccessPath source;
  RType type = RType::Double;
  bool is_declared = false;  // Other types are converted to it, not compiled for.
  bool is_array = false;
  bool is_single = false;  // The code takes it to have one element.
  bool is_written = false;
  bool is_plain = false;        // The code takes it to have no class.
  bool is_plural = false;       // One element would be a scalar, with code of its own.
  std::optional<bool> has_dim;  // If the code tells a vector from an array of one dimension.
  int rank = 1;
  int address_space = 0;
  // The parts of the number; or the address, the length and, past rank 1, each extent.
  ir::Values values;
};

// One `print()`, `cat()` or `warning()` by one thread of a kernel. All its fields are doubles.
struct Message {
  static constexpr std::int64_t kLimit = 10000;  // For a launch.
  static constexpr int kMaxDetails = 12;

  double site;
  std::array<double, 3> thread;  // Its global index along z, y and x.
  std::array<double, kMaxDetails> details;
};

// What a `return` node returns. Its values begin at the operand `first`, and are: for Short,
// whether it exists and each element's parts and label; for Array, whether it exists, its pointer
// and length, whether it has a `dim`, and for each axis the extent, whether there are labels, and
// their pointer; for Union, which of the parts it is. A Detail is one of the doubles of a failure's
// report. Code is evaluated by R, with its parts bound to `variables`, below the environment that
// `source` finds.
struct Result {
  enum class Kind : std::uint8_t { Null, Text, Short, Array, List, Outer, Union, Detail, Code };
  Kind kind = Kind::Null;
  RType type = RType::Double;
  bool is_invisible = false;
  std::optional<std::size_t> tag;  // The operand that has its type in R, if that may be narrower.
  std::optional<std::size_t>
      false_claims;  // The operand that has a bit for each of `Program::observed`.
  std::size_t first = 0;
  std::size_t count = 0;  // Of the elements, or of the extents.
  std::string text;       // Or the kind of a record.
  AccessPath source;
  // The elements of a list, or an array's other attributes.
  std::vector<std::string> names;
  std::vector<Result> parts;
  SEXP code = nullptr;
  std::vector<SEXP> variables;
  bool reads_globals = false;  // The code may need those that were saved with the function.
  // If there are any of these, it is a list of the value and of these of `Program::outputs`.
  std::vector<int> outputs;
  bool is_return = false;  // A region has come to `return()`, and not to its end.
};

// An attribute that the code cannot read stays with its owner, in R. The code has a placeholder:
// its name after this prefix, and as its value the owner's position in `Program::attribute_owners`.
inline constexpr const char* kCarriedPrefix = ".carried ";

// A claim about the data, and the calls that lead to where it is made.
using Assumption = std::pair<std::vector<SEXP>, std::string>;

// A rerun abandons this, and with it the optional claims that are made outside loops. It does the
// same for those in loops if one of them has failed.
Assumption first_run(bool in_loops);

// Whether memory is allocated on the strength of it, before it has been checked in full.
bool sizes_allocation(const Assumption& assumption);

// Whether a failure under it may be no fault of the user's, but a limit of shorter code.
bool is_shortcut(const Assumption& assumption);

// Whether the code that does without this assumption should serve later calls too. If not, the two
// codes may differ in their random draws or their speed, and each call tries the assumption anew.
bool stays_abandoned(const Assumption& assumption);

struct Program {
  ir::Function function;
  SEXP srcref = R_NilValue;  // Of the R function.
  std::vector<Site> sites;   // Site n is at n - 1.
  std::vector<Guard> guards;
  std::vector<Input> inputs;
  // It reads the shape of its launch, or its threads work together, so it cannot run part of a
  // block.
  bool needs_whole_blocks = false;
  ir::Value seed;    // An i64 parameter, if the code draws random numbers.
  ir::Value output;  // A pointer parameter, if a kernel prints: to an i64 count, and then Messages.

  // Of a whole function.
  std::vector<Result> results;
  std::vector<Result> calls;              // Of R, for output and conditions.
  std::map<int, Assumption> assumptions;  // By the site of its check.
  std::set<Assumption> avoided;  // Those that it would have made, had they not been abandoned.
  std::set<Assumption> optional_in_loops;
  std::vector<Assumption>
      observed;  // Those that a rerun only tests, so that later calls can learn of them.
  std::vector<std::string> prefixes;
  std::vector<AccessPath> attribute_owners;
  // The variables of R's that it assigns. One with no environment is in the region's own frame.
  std::vector<AccessPath> outputs;
  std::map<int, ArgumentPosition> pending_arguments;  // By the site that fails for want of one.
  std::set<int> random_sites;                         // Those that fail or not by the draws.
  bool may_fall_back = false;                         // R may run the code instead.
  bool is_long_without_loops = false;                 // The user's code is, with its helpers.
  bool draws_from_r = false;                          // It calls R's own generator.
  bool has_side_exits = false;                        // See front/eval/side_exits.h.
  bool outputs_outlast_errors = false;  // R code could read one of them after an error.

  // A whole function with either of these has no code. Its guards and inputs tell which other calls
  // would end in the same way.
  std::vector<Site> obstacles;             // Why it cannot be compiled.
  std::optional<ArgumentPosition> wanted;  // R would evaluate this pending argument next.

  bool has_code() const { return obstacles.empty() && !wanted; }
};

struct DeclaredType {
  RType type;
  bool is_pointer;
  int address_space;
};

// Reads a type object of the package; VoidType and NULL give nothing.
std::optional<DeclaredType> declared_type(SEXP type);

// Whether R may run what the compiler does not.
bool may_fall_back(SEXP definition);

// Compiles a definition, the list that R/kernel-compile.R makes. Given the arguments of a launch,
// it compiles for them; without, for the declared types. R objects that the program refers to are
// hung from `keeper`, a cons cell that must outlive it. A whole function makes none of the
// assumptions that are `abandoned`, and has `obstacles` where a kernel throws CompileError.
Program lower(SEXP definition, const std::optional<std::vector<SEXP>>& arguments, SEXP prelude,
              SEXP keeper, const std::set<Assumption>& abandoned = {});

}  // namespace gk::front
