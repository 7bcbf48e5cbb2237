// The state of one group of threads while its code is emitted: its values, and which lanes are on.
//
// A uniform value is a scalar. A linear value is the i64 that the first lane would hold, whatever
// its type: that lane may be off, and its number beyond a narrower type. The rest are vectors.
// Lanes that are off hold anything, so no operation may trap or make poison on their account.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "codegen/target.h"
#include "ir/ir.h"

namespace gk::codegen {

// If `holds`, each lane that is on has the i64 `first` plus `stride` for each lane before it.
struct Progression {
  llvm::Value* first;
  std::int64_t stride;
  llvm::Value* holds;
};

class Group {
 public:
  Group(const ir::Function& function, Target& target, Builder& builder, llvm::Value* mask);

  const ir::Function& function;
  Target& target;
  Builder& builder;
  const int lanes;
  int loop_depth = 0;
  std::map<int, llvm::AllocaInst*> local_arrays;

  ir::Uniformity uniformity(ir::Value value) const {
    return lanes == 1 ? ir::Uniformity{} : function[value].uniformity;
  }
  bool is_uniform(ir::Value value) const { return uniformity(value).uniform(); }
  bool is_vector(ir::Value value) const {
    return !is_uniform(value) && !uniformity(value).linear();
  }
  // The type in which `value` is held.
  llvm::Type* held_type(ir::Value value) const;
  llvm::Type* vector_type(llvm::Type* element) const;

  // `held` is in the form that the value's uniformity calls for.
  void define(ir::Value value, llvm::Value* held, const ir::Node* node = nullptr);
  // A pure node's vector can be deferred: it is then computed wherever it is asked for, which may
  // be only on a rare path. Returns false if that would be too much to repeat.
  bool put_off(const ir::Node& node);
  void set_progression(ir::Value value, const Progression& progression);
  bool has_progression(ir::Value value) const;
  std::optional<Progression> progression(ir::Value value) const;
  const ir::Node* definition(ir::Value value) const { return definitions_[value.id]; }

  llvm::Value* scalar(ir::Value uniform) const;
  llvm::Value* base(ir::Value uniform_or_linear) const;
  llvm::Value* vector(ir::Value value) const;
  // `value` in the form in which `model` is held.
  llvm::Value* held_like(ir::Value value, ir::Value model) const;
  // What one lane, given as an i32, holds of `value`.
  llvm::Value* in_lane(ir::Value value, llvm::Value* lane) const;
  // 0, stride, 2 stride, ...
  llvm::Constant* steps(llvm::Type* element, std::int64_t stride) const;

  // Null at one lane. Code with effects is reached only while some lane is on.
  llvm::Value* mask() const;
  void set_mask(llvm::Value* mask) const;
  // The lanes that are on and for which this vector of bools is true.
  llvm::Value* where(llvm::Value* condition) const;
  // Whether a scalar or a vector of bools is true in any lane that is on.
  llvm::Value* in_any_lane(llvm::Value* condition) const;
  llvm::Value* any(llvm::Value* lanes_on) const;
  llvm::Value* all(llvm::Value* lanes_on) const;
  // An integer whose lowest bit is the first lane.
  llvm::Value* bits(llvm::Value* lanes_on) const;
  llvm::Value* first_lane(llvm::Value* lanes_on) const;

  llvm::AllocaInst* variable(llvm::Type* type) const;
  llvm::Value* read(llvm::AllocaInst* variable) const;
  llvm::BasicBlock* new_block(const char* name) const;
  void branch_rarely(llvm::Value* condition, llvm::BasicBlock* rare, llvm::BasicBlock* usual) const;

  void rarely(llvm::Value* condition, llvm::function_ref<void()> code) const;

  using Code = llvm::function_ref<llvm::Value*()>;
  // `usual()`, or `rare()` if the scalar condition holds. Both give a value, or both give null.
  llvm::Value* choose(llvm::Value* condition, Code rare, Code usual) const;
  // Runs scalar code for each lane that is on, in order, and gathers the node's result from it.
  // Given `unroll`, a group that is all on takes that many lanes in each iteration.
  llvm::Value* for_each_lane(const ir::Node& node,
                             llvm::function_ref<llvm::Value*(llvm::Value* lane)> code,
                             int unroll = 0) const;

 private:
  llvm::Value* lowest_bit(llvm::Value* set) const;
  llvm::Value* in_bit_order(llvm::Value* lanes_on) const;

  std::vector<llvm::Value*> values_;
  std::vector<const ir::Node*> definitions_;
  std::map<ir::Value, Progression> progressions_;
  std::map<ir::Value, int> put_off_;  // How many nodes each takes.
  llvm::AllocaInst* mask_ = nullptr;
  mutable std::map<ir::Value, llvm::AllocaInst*> in_memory_;  // During for_each_lane().
};

}  // namespace gk::codegen
