// What an R expression is at compile time.
#pragma once

#include <functional>
#include <memory>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "front/program.h"
#include "front/values/record_kinds.h"

namespace gk::front {

struct Builtin;
struct Dispatch;
struct Frame;
struct List;
struct Summary;
struct Value;

struct Null {};

// One number. A real's NA is a NaN; any other's is `missing`, and then `number` means nothing,
// except that a logical's, which is a bool, is false.
struct Scalar {
  RType type = RType::Logical;
  ir::Value number;
  ir::Value missing;
  // A double made only from literals, which is single beside single-precision data.
  bool is_literal = false;
  // The argument of length 1 that this is, untouched: a subscript turns it into an array.
  int input = -1;
  ir::Value imaginary{};  // Of a complex number.
  ir::Value label{};      // In a whole function, its name: a string, or 0 if it has none.
};

// A scalar on some paths and NULL on others, such as the value of an `if` with no `else`.
struct OptionalScalar {
  Scalar scalar;
  ir::Value exists;
  std::string reason = "a branch gave no value.";
};

// A vector of a length known at compile time, such as `c(a, b)`. Its elements have one type.
struct Vector {
  std::vector<Scalar> elements;
  std::vector<std::string> names;  // Empty, or one for each.
};

// The names or dimnames along an axis: a flat array of strings.
struct Labels {
  ir::Value pointer;
  ir::Value exists;
};

// An array that a kernel can only read, such as a captured vector or a table of constants.
struct ReadOnlyArray {};

// An array whose changes are seen under every name: a kernel's argument, or a shared array.
struct Reference {
  const Frame* maker = nullptr;  // Of a shared array.
  bool is_alias = false;         // R would have given this name a copy.
  bool is_local = false;         // It is a local array that is lent to the prelude.
};

// A thread's own array. It is a value, as in R. See front/eval/local_arrays.h.
struct LocalArray {
  ir::Node* allocation = nullptr;  // While no variable has held it, so that it can still be moved.
};

// An array that is a value of the IR (ir/arrays.h), and never changes. Only this kind has R's
// attributes, `dim` aside.
struct FlatArray {
  std::vector<Labels> labels{};
  // These two are given only if it takes a run to tell. Without a `dim` it is one column, and as
  // NULL it has no elements.
  ir::Value has_dim{};
  ir::Value exists{};
  std::shared_ptr<const List> attributes{};  // Any others.
};

// Elements in memory.
struct Array {
  std::variant<ReadOnlyArray, Reference, LocalArray, FlatArray> kind;
  RType type = RType::Double;
  ir::Value pointer{};
  ir::Value length{};
  ir::Values extents{};    // Empty for a plain vector.
  std::set<int> inputs{};  // Those that it may be.

  template <class Kind>
  bool is() const {
    return std::holds_alternative<Kind>(kind);
  }
  // It must be of this kind.
  template <class Kind>
  Kind& get() {
    return std::get<Kind>(kind);
  }
  template <class Kind>
  const Kind& get() const {
    return std::get<Kind>(kind);
  }

  // Another kind has the attributes of a plain flat array.
  const FlatArray& flat() const {
    static const FlatArray plain;
    return is<FlatArray>() ? get<FlatArray>() : plain;
  }
  bool is_alias() const { return is<Reference>() && get<Reference>().is_alias; }
  // Whether its elements are interleaved with those of other threads.
  bool is_local() const {
    return is<LocalArray>() || (is<Reference>() && get<Reference>().is_local);
  }
  // From now on a local array stays in the storage that it has.
  void pin() {
    if (is<LocalArray>()) get<LocalArray>().allocation = nullptr;
  }
  // This is flat.
  void take_shape(const Array& other) {
    extents = other.extents;
    const ir::Value exists = flat().exists;
    get<FlatArray>() = other.flat();
    get<FlatArray>().exists = exists;
  }
};

// A vector whose elements are worked out when they are wanted, such as `1:n`.
struct Sequence {
  RType type = RType::Integer;
  bool is_reversed = false;
  ir::Value length;
  ir::Value pointer;  // If the elements are in memory. Otherwise they are `first + k * step`,
  ir::Value first;    // in doubles or in 64-bit integers,
  ir::Value step;
  ir::Value last;  // and if this is given they never pass it.
  bool in_doubles = false;
};

struct List {
  std::vector<Value> elements;
  std::vector<std::string> names;  // One for each.
};

// What R would hold in a list with a class, such as a factor. Only the prelude takes one apart.
struct Record {
  RecordKind kind;
  List fields;
};

// An R list outside the kernel, whose elements become inputs as they are used.
struct ExternalList {
  AccessPath source;
  SEXP object = nullptr;
  bool is_constant = false;
};

// A single string. One that is passed to a whole function is data, until its text is asked for.
class Text {
 public:
  explicit Text(std::string text) : text_(std::move(text)) {}
  // `compile_in` starts the lowering again, with the string as a constant.
  Text(ir::Value passed, std::function<void()> compile_in)
      : passed_(passed), compile_in_(std::move(compile_in)) {}

  const std::string& text() const {
    if (passed_) compile_in_();
    return text_;
  }
  // The parameter that holds it, if it is data.
  ir::Value passed() const { return passed_; }
  bool is_same(const Text& other) const { return passed_ == other.passed_ && text_ == other.text_; }

 private:
  std::string text_;
  ir::Value passed_;
  std::function<void()> compile_in_;
};

// Such as `DoubleType`.
struct TypeName {
  RType type;
};

struct Callable {
  // If this has no handler in C++, `closure` is its definition in the prelude.
  const Builtin* builtin = nullptr;            // One of the compiler's own functions; or
  SEXP rewriter = nullptr;                     // a handler written in R; or
  SEXP external = nullptr;                     // the signature of a routine outside the module; or
  r::Closure closure{};                        // R code, defined outside the kernel or else
  Frame* frame = nullptr;                      // in this frame.
  SEXP definition = nullptr;                   // Of a compiled routine, for its types.
  std::shared_ptr<const Summary> summary{};    // See front/eval/summaries.h.
  std::shared_ptr<const Dispatch> dispatch{};  // Of a method. See front/eval/s3_methods.h.
  bool writes_through = false;
  std::string name;
  bool is_public = false;                  // It is a builtin, and the user's code named it.
  std::shared_ptr<const Value> choices{};  // In place of all else, a union of functions.
};

// Harmless until it is used, such as a variable that is a number on one path and a list on another.
// In a whole function such a variable is a tagged union of its forms: see front/eval/unions.h.
struct Opaque {
  std::string what;
  bool is_conflict = false;    // Paths that join gave it forms that no one value can hold.
  std::vector<Value> forms{};  // Of a union. All but the current one have parts that mean nothing.
  ir::Value which{};           // An i32: the offset of the current form.
  SEXP object = nullptr;       // If it is a constant. See front/eval/constants.h.
};

class TypeSet {
 public:
  TypeSet() = default;
  explicit TypeSet(RType type) { add(type); }

  void add(RType type) { bits_ |= 1U << static_cast<int>(type); }
  void add(const TypeSet& other) { bits_ |= other.bits_; }
  bool empty() const { return bits_ == 0; }
  bool operator!=(const TypeSet& other) const { return bits_ != other.bits_; }

  // From the narrowest to the widest.
  std::vector<RType> list() const {
    std::vector<RType> types;
    for (unsigned k = 0; k < ir::kRTypes.size(); ++k) {
      if ((bits_ >> k & 1U) != 0) types.push_back(static_cast<RType>(k));
    }
    return types;
  }
  RType lowest() const { return list().at(0); }

 private:
  unsigned bits_ = 0;
};

// Which type R would have, where that may be narrower than the one held. See type_tags.h.
struct TypeTag {
  ir::Value code;  // An i32 that is one of the types; null if there is no tag.
  TypeSet types;
};

// In order, the classes that a kernel's value may have; empty if it has none. See data_classes.h.
using ClassSet = std::vector<int>;

struct Value : std::variant<Null, Scalar, OptionalScalar, Vector, Array, Sequence, List, Record,
                            ExternalList, Text, TypeName, Callable, Opaque> {
  using variant::variant;

  TypeTag tag;
  ClassSet classes;
  bool is_invisible = false;  // R would not print it.

  template <class Kind>
  const Kind* as() const {
    return std::get_if<Kind>(this);
  }
  template <class Kind>
  Kind* as() {
    return std::get_if<Kind>(this);
  }

  // Of a list or a record.
  const List* parts() const { return as<Record>() != nullptr ? &as<Record>()->fields : as<List>(); }
  List* parts() { return as<Record>() != nullptr ? &as<Record>()->fields : as<List>(); }
};

inline bool is_union(const Value& value) {
  return value.as<Opaque>() != nullptr && !value.as<Opaque>()->forms.empty();
}

// Calls `visit` on the value or, if it is a list, on each that it holds at any depth. A union is
// visited after its forms.
template <class ValueType, class Visit>
void for_each_leaf(ValueType& value, const Visit& visit) {
  if (auto* opaque = value.template as<Opaque>()) {
    for (auto& form : opaque->forms) for_each_leaf(form, visit);
  }
  auto* list = value.parts();
  if (list == nullptr) return visit(value);
  for (auto& element : list->elements) for_each_leaf(element, visit);
}

inline bool is_record(const Value& value, RecordKind kind) {
  return value.as<Record>() != nullptr && value.as<Record>()->kind == kind;
}

inline bool is_flat(const Value& value) {
  return value.as<Array>() != nullptr && value.as<Array>()->is<FlatArray>();
}

// Whether it is, or holds, a local array.
bool holds_local_array(const Value& value);
bool holds_function(const Value& value);

// Such as "a double vector", for messages.
std::string describe(const Value& value);

// How to make plain numbers of it, if there is a way.
std::string conversion_hint(const Value& value);

inline std::string quoted(const std::string& code) { return '`' + code + '`'; }

}  // namespace gk::front
