// A PTX module as it is written: names are not yet resolved, and opcodes have no meaning.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ptxsim {

struct Type {
  enum Kind { kPredicate, kBits, kUnsigned, kSigned, kFloat };
  Kind kind;
  uint32_t bytes;

  bool is_integer() const { return kind == kBits || kind == kUnsigned || kind == kSigned; }
  bool is_f32() const { return kind == kFloat && bytes == 4; }
};
constexpr Type kU32{Type::kUnsigned, 4};
constexpr Type kU64{Type::kUnsigned, 8};
constexpr Type kPred{Type::kPredicate, 0};

enum class Space : uint8_t { kGeneric, kGlobal, kConst, kShared, kLocal, kParam };

struct Operand {
  enum Form {
    kName,     // name, !name or name+bits
    kInteger,  // bits
    kSingle,   // bits
    kDouble,   // bits
    kAddress,  // [items[0]]
    kList,     // {items} or (items)
    kPair,     // items[0]|items[1]
  };
  Form form = kName;
  std::string name;
  uint64_t bits = 0;
  bool negated = false;
  std::vector<Operand> items;

  // The bits of a literal where an operand of `type` is expected.
  uint64_t literal_as(Type type) const;
};

struct Initializer {
  Operand value;
  uint64_t mask = ~0ull;  // `0xFF00(name)` picks one byte of an address.
};

struct Variable {
  std::string name;
  Space space;
  Type type;
  uint64_t size;  // In bytes; 0 for dynamic shared memory.
  uint32_t alignment;
  bool is_extern = false;
  std::vector<Initializer> initializers;
  int line;
};

struct Statement {
  std::string opcode;
  std::vector<std::string> modifiers;
  std::vector<Operand> operands;
  std::optional<Operand> guard;
  int scope;
  int line;
};

// One pair of braces.
struct Scope {
  struct Registers {
    Type type;
    uint64_t count;  // N in `%r<N>`; 0 for a single register.
  };
  int parent = -1;
  std::multimap<std::string, Registers> registers;
  std::map<std::string, Variable> variables;
  std::map<std::string, size_t> labels;  // The index of the statement that follows.
  std::map<std::string, std::vector<std::string>> branch_tables;
};

struct Function {
  std::string name;
  bool is_kernel = false;
  std::vector<Variable> results;
  std::vector<Variable> parameters;
  uint64_t max_threads = 0;                     // From .maxntid; 0 if absent.
  std::array<uint32_t, 3> required_block = {};  // From .reqntid; zeros if absent.
  std::vector<Scope> scopes;
  std::vector<Statement> body;
  int line;
};

struct Source {
  double version = 0;
  int architecture = 0;
  std::vector<Variable> variables;
  std::vector<Function> functions;  // Definitions only.
};

// Both take the name without its dot.
std::optional<Type> type_named(std::string_view name);
std::optional<Space> space_named(std::string_view name);

Source parse(std::string_view text);

}  // namespace ptxsim
