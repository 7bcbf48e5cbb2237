// Stack allocation, in host code for the CPU: an array that is made in a loop needs no call of the
// runtime if it is short. Where its length and its subscripts are constants, LLVM then keeps it in
// registers.
//
//   %a = new %n             %a = if (%n <= 128) { local0 } else { new %n }
//   store %a, %i, %v   =>   store %a, %i, %v
//   free %a                 if (%a != local0) free %a
//
// Each `new` has buffers of its own, as in thread_memory.h.
#include "passes/array/passes.h"
#include "passes/array/thread_memory.h"

namespace gk::array_passes {
namespace {

constexpr std::int64_t kStackCapacity = 128;  // In elements.
constexpr std::int64_t kStackBudget = 65536;  // In bytes, for all the arrays.

class StackAllocator {
 public:
  explicit StackAllocator(Function& host)
      : f_(host), top_(host, host.body.regions[0], host.body.regions[0].begin()) {}

  void run() {
    analyse();
    for_each_node(f_.body, [&](Region& region, Region::iterator node) {
      Builder b(f_, region, node);
      if (node->op == Op::Free) guard_free(b, node);
      if (node->op == Op::Return) move_to_heap(b, *node);
      if (makes_array(*node) && buffers_.count(node->result()) != 0) replace(b, node);
    });
    same_.apply(f_.body);
  }

 private:
  struct Buffer {
    Value address;
    std::int64_t capacity;
  };

  void analyse() {
    const passes::DefUse def_use(f_);
    std::set<Value> escaping;
    walk(f_.body, [&](const Node& node) {
      for (const Value operand : node.operands) {
        if (f_.type(operand) != Type::Pointer) continue;
        if (node.op == Op::Free || node.op == Op::Return) {
          makers_[operand] = makers_of(f_, def_use, operand);
        } else if (!borrows(node, operand)) {
          escaping.merge(makers_of(f_, def_use, operand));
        }
      }
    });
    rivals_ = find_rivals(f_, def_use, f_.body);
    std::vector<const Node*> candidates;
    find_candidates(f_.body, false, candidates);
    for (const Node* maker : candidates) {
      if (escaping.count(maker->result()) == 0) add_buffers(*maker);
    }
  }

  // Whether the use would do as well with memory that the runtime does not know, and that is gone
  // once the host code has ended.
  bool borrows(const Node& node, Value pointer) const {
    if (node.op == Op::Store)
      return node.operands[2] != pointer || node.operands[0] == f_.parameters.back().value;
    return node.op == Op::Load || node.op == Op::MoveOrCopy || node.op == Op::Library ||
           node.op == Op::Select || node.op == Op::Loop || node.op == Op::Next ||
           node.op == Op::Exit || node.op == Op::Print;
  }

  static void find_candidates(const Node& node, bool in_loop, std::vector<const Node*>& found) {
    if (in_loop && makes_array(node)) found.push_back(&node);
    // A loop with no site stands for a `parallel_for`.
    in_loop = in_loop || (node.op == Op::Loop && node.site != 0);
    for (const Region& region : node.regions) {
      for (const Node& inner : region) find_candidates(inner, in_loop, found);
    }
  }

  void add_buffers(const Node& maker) {
    const Value length = maker.operands.back();
    const std::int64_t capacity =
        f_.is_constant(length) ? std::max<std::int64_t>(f_[length].integer, 1) : kStackCapacity;
    if (capacity > kStackCapacity) return;
    const auto count = static_cast<std::int64_t>(rivals_[maker.result()].size()) + 1;
    const std::int64_t bytes = count * capacity * size_in_bytes(maker.element);
    if (bytes_ + bytes > kStackBudget) return;
    bytes_ += bytes;
    for (std::int64_t k = 0; k < count; ++k) {
      Node& buffer = top_.insert(Op::Allocate, {i64(top_, capacity)}, Type::Pointer);
      buffer.attribute = ScratchId{static_cast<int>(f_.scratch.size())};
      f_.scratch.push_back({maker.element, false, capacity});
      f_[buffer.result()].array = f_[maker.result()].array;
      buffers_[maker.result()].push_back({buffer.result(), capacity});
    }
  }

  void replace(Builder& b, Region::iterator maker) {
    const Value length = maker->operands.back();
    const auto on_heap = [&] { return Cloner(f_, f_).copy(b, *maker).results; };
    const auto on_stack = [&] {
      Values addresses;
      for (const Buffer& buffer : buffers_[maker->result()]) addresses.push_back(buffer.address);
      const Value array = unused_buffer(b, addresses, rivals_[maker->result()]);
      if (maker->op == Op::MoveOrCopy) copy(b, array, *maker);
      return Values{array};
    };
    const Value is_long = b.or_(b.less(i64(b, kStackCapacity), length), b.less(length, i64(b, 0)));
    const Value array = choose(b, is_long, on_heap, on_stack)[0];
    if (f_.equals(is_long, 0)) always_on_stack_.insert(maker->result());
    if (!f_.is_constant(is_long)) std::prev(maker)->role = Role::Rare;
    same_.set(maker->result(), array);
    b.region().erase(maker);
  }

  void copy(Builder& b, Value to, const Node& maker) {
    constexpr std::int64_t kMaxUnrolled = 16;
    const Value length = maker.operands[1];
    const auto one = [&](Value k) { b.store(to, k, b.load(maker.element, maker.operands[0], k)); };
    if (!f_.is_constant(length) || f_[length].integer > kMaxUnrolled)
      return count(b, i64(b, 0), length, i64(b, 1), one);
    for (std::int64_t k = 0; k < f_[length].integer; ++k) one(i64(b, k));
  }

  // The capacity of the buffer that the pointer leads to, or 0 if it leads to the heap.
  Value capacity_at(Builder& b, Value pointer) {
    Value capacity = i64(b, 0);
    for (const Value maker : makers_[pointer]) {
      const auto found = buffers_.find(maker);
      if (found == buffers_.end()) continue;
      for (const Buffer& buffer : found->second)
        capacity = b.select(b.equal(pointer, buffer.address), i64(b, buffer.capacity), capacity);
    }
    return capacity;
  }

  void guard_free(Builder& b, Region::iterator free) {
    const Value array = free->operands[0];
    // A comparison of its address would keep the array out of registers.
    if (always_on_stack_.count(array) != 0) return void(b.region().erase(free));
    const Value is_on_heap = b.equal(capacity_at(b, array), i64(b, 0));
    if (f_.is_constant(is_on_heap)) return;
    const auto following = std::next(free);
    run_only_if(b, is_on_heap, free, {});
    std::prev(following)->role = Role::Rare;
  }

  // A result is read after the host code has ended.
  void move_to_heap(Builder& b, Node& result) {
    for (Value& operand : result.operands) {
      if (f_.type(operand) != Type::Pointer) continue;
      const Value array = operand;
      const Value capacity = capacity_at(b, array);
      const auto copied = [&] {
        Node& copy = make_array(b, Op::MoveOrCopy, *f_[array].array.element, {array, capacity});
        copy.role = Role::Copy;
        return copy.result();
      };
      operand = choose(b, b.less(i64(b, 0), capacity), copied, array);
    }
  }

  Function& f_;
  Builder top_;
  std::int64_t bytes_ = 0;
  std::map<Value, std::set<Value>> makers_;  // Of each pointer that is freed or returned.
  std::map<Value, Values> rivals_;
  std::map<Value, std::vector<Buffer>> buffers_;  // By maker.
  std::set<Value> always_on_stack_;
  Substitution same_;
};

}  // namespace

void allocate_on_stack(Function& host) { StackAllocator(host).run(); }

}  // namespace gk::array_passes
