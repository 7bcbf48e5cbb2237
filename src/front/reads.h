// A log of what a lowering reads from outside its definition and its arguments.
//
// Guards cover what may change between two calls of one function. A program that is kept on disk
// also meets other functions of the same code, in processes with other packages and settings, so it
// needs every read to come out as it did.
#pragma once

#include "front/program.h"

namespace gk::front {

struct Read {
  enum class Kind : std::uint8_t {
    Name,       // fetch() of the `source`.
    Expression  // r::evaluate_or_null() of the `code`.
  };
  Kind kind;
  AccessPath source;
  SEXP code = nullptr;
};

// Null if it finds nothing.
SEXP repeat(const Read& read, const std::vector<SEXP>& arguments);

// As fetch(). A name is logged; what the steps of a path lead to is for guards to cover.
SEXP fetch_and_log(const AccessPath& source, const std::vector<SEXP>& arguments);

// How any process can come by one of R's objects or the package's, such as the function `cat`.
struct Recipe {
  SEXP code;
  SEXP environment;  // The base environment or a namespace, in which the code is evaluated.
};

// It records for as long as it is the newest log. Its R objects are hung from `keeper`, a cons
// cell.
class ReadLog {
 public:
  explicit ReadLog(SEXP keeper);
  ReadLog(const ReadLog&) = delete;
  ReadLog& operator=(const ReadLog&) = delete;
  ~ReadLog();

  static bool is_open();
  static void add(const Read& read, SEXP found);
  static void add_recipe(SEXP object, const Recipe& recipe);
  // The lowering has depended on something that no Read describes.
  static void add_unrepeatable();

  std::vector<std::pair<Read, SEXP>> reads;  // Each with what it found.
  std::map<SEXP, Recipe> recipes;
  bool is_complete = true;

 private:
  SEXP keeper_;
  ReadLog* outer_;
  std::set<std::tuple<Read::Kind, SEXP, SEXP, bool>> seen_;
};

}  // namespace gk::front
