// Host-device coherence. Host code knows an array by its address in the host's memory, where the
// contents may be stale or absent, so the runtime makes its accesses for it.
//
//   %v = load %x, %i      =>    %v = call gk::read_element %x, %i
//   store %x, %i, %v            call gk::write_element %x, %i, %v
//
// A loop that launches nothing synchronises all its arrays first, and so runs at full speed. But it
// may need only a few elements, as a binary search does. So its first iterations are peeled off
// into a copy that accesses elements one by one, which runs if the runtime leaves an array on the
// GPU.
#include "analysis/counted_loop.h"
#include "passes/array/host_calls.h"
#include "passes/array/passes.h"

namespace gk::array_passes {
namespace {

// A loop is not copied if it has more nodes than this, or is known to make more accesses.
constexpr std::int64_t kMaxCopiedNodes = 150;
constexpr std::int64_t kManyAccesses = 4096;
// Of a loop that may end at any time. It is enough for a binary search.
constexpr std::int64_t kTrialIterations = 32;

Value to_bits(Builder& b, Value value) {
  const Type type = b.function().type(value);
  if (is_real(type)) value = b.reinterpret(value, type == Type::Float ? Type::Int32 : Type::Int64);
  return b.convert(value, Type::Int64);
}

Value from_bits(Builder& b, Value bits, Type type) {
  if (type == Type::Bool) return b.not_(b.equal(bits, i64(b, 0)));
  if (type == Type::Int32) {
    // The passes take it that an integer fits the type that it is converted to.
    const Value sign = i64(b, std::int64_t{1} << 31);
    bits = b.sub(b.apply(Op::Xor, {bits, sign}), sign);
  }
  if (!is_real(type)) return b.convert(bits, type);
  return b.reinterpret(b.convert(bits, type == Type::Float ? Type::Int32 : Type::Int64), type);
}

bool may_leave_early(const Node& counted_loop) {
  std::set<int> inner_labels;
  int ways_out = 0;
  walk(counted_loop, [&](const Node& node) {
    if (is_construct(node.op) && &node != &counted_loop) inner_labels.insert(node.label);
    if (node.op == Op::Exit && inner_labels.count(node.label) == 0) ++ways_out;
  });
  return ways_out > 1;
}

// Moves a loop into a block, after a copy of it that runs at most so many of its first iterations.
// Returns that copy, and the region that the loop is now in.
std::pair<Node*, Region*> peel(Function& f, Region& region, Region::iterator loop,
                               Value iterations) {
  const bool has_end = contains(
      *loop, [&](const Node& node) { return node.op == Op::Exit && node.label == loop->label; });
  Node& whole = Builder(f, region, loop).construct(Op::Block);
  Region& inside = whole.regions[0];
  Node& peeled = Builder(f, inside).construct(Op::Block);
  Builder b(f, peeled.regions[0]);
  Node& copy = Cloner(f, f).copy(b, *loop);
  if (has_end) b.exit(whole.label, copy.results);

  Region& body = copy.regions[0];
  const Value remaining = f.add_value(Type::Int64);
  Builder top(f, body, body.begin());
  const Value following = top.sub(remaining, i64(b, 1));
  when(top, top.less(following, i64(b, 0)), [&] { top.exit(peeled.label, copy.parameters); });
  if (body.back().op == Op::Next) body.back().operands.push_back(following);
  copy.parameters.push_back(remaining);
  copy.operands.push_back(iterations);
  copy.role = Role::Remainder;

  loop->operands = peeled.results = values_like(f, loop->parameters);
  whole.results = std::exchange(loop->results, values_like(f, loop->results));
  inside.splice(inside.end(), region, loop);
  if (has_end) Builder(f, inside).exit(whole.label, loop->results);
  return {&copy, &inside};
}

class Transfers {
 public:
  Transfers(Plan& plan, const Options& options) : f_(plan.host), host_calls_(plan, options) {}

  void run() {
    visit(f_.body.regions[0]);
    same_.apply(f_.body);
  }

 private:
  void visit(Region& region) {
    for (auto following = region.begin(); following != region.end();) {
      const auto node = following++;
      if (node->op == Op::Loop && stays_on_host(*node)) {
        prepare(region, node);
      } else if (is_access(*node)) {
        node->op == Op::Load ? replace_load(region, node) : replace_store(region, node);
      } else {
        for (Region& inner : node->regions) visit(inner);
      }
    }
  }

  bool is_array(Value value) const {
    return f_.type(value) == Type::Pointer && value != host_calls_.slots() &&
           f_[value].array.kind != ArrayKind::Table;
  }

  bool is_access(const Node& node) const {
    return (node.op == Op::Load || node.op == Op::Store) && is_array(node.operands[0]);
  }

  bool stays_on_host(const Node& loop) const {
    return !contains(loop, [&](const Node& node) {
      return node.op == Op::Library || host_calls_.is_call(node, HostCall::Launch);
    });
  }

  // The array, the byte offset and the size.
  Values element_of(Builder& b, const Node& access) const {
    const Value value = access.op == Op::Load ? access.result() : access.operands[2];
    const Value size = i64(b, size_in_bytes(f_.type(value)));
    return {access.operands[0], b.mul(access.operands[1], size), size};
  }

  // The store that is the only use of a load, and to which the load can be moved; or the end.
  Region::iterator sole_store_of(Region& region, Region::iterator load) const {
    const auto uses_it = [&](const Node& node) {
      return uses_any(node, [&](Value operand) { return operand == load->result(); });
    };
    const auto may_write = [](const Node& node) {
      return info(node.op).effect == Effect::SideEffect && node.op != Op::Check;
    };
    const auto store = std::find_if(std::next(load), region.end(), [&](const Node& node) {
      return uses_it(node) || contains(node, may_write);
    });
    const bool is_copy = store != region.end() && store->op == Op::Store && is_access(*store) &&
                         store->operands[2] == load->result() &&
                         store->operands[1] != load->result() &&
                         std::none_of(std::next(store), region.end(), uses_it);
    return is_copy ? store : region.end();
  }

  void replace_load(Region& region, Region::iterator load) {
    Builder b(f_, region, load);
    const Values element = element_of(b, *load);
    if (sole_store_of(region, load) != region.end()) {
      copied_[load->result()] = element;
    } else {
      const Value bits = host_calls_.call(b, HostCall::ReadElement, element);
      same_.set(load->result(), from_bits(b, bits, f_.type(load->result())));
    }
    region.erase(load);
  }

  void replace_store(Region& region, Region::iterator store) {
    Builder b(f_, region, store);
    Values arguments = element_of(b, *store);
    if (const auto source = copied_.find(store->operands[2]); source != copied_.end()) {
      arguments.push_back(source->second[0]);
      arguments.push_back(source->second[1]);
      host_calls_.call(b, HostCall::CopyElement, arguments);
    } else {
      arguments.push_back(to_bits(b, store->operands[2]));
      host_calls_.call(b, HostCall::WriteElement, arguments);
    }
    region.erase(store);
  }

  // How many iterations are worth peeling, or no value.
  Value short_trip_count(Builder& b, const Node& loop) const {
    const Value trial = i64(b, kTrialIterations);
    const Value bound = passes::max_trip_count(loop);
    if (!bound) return trial;
    const bool is_exact = !may_leave_early(loop);
    if (f_.is_constant(bound)) {
      if (is_exact && f_[bound].integer > kManyAccesses) return {};
    } else if (const Values invariants = free_values(f_, loop);
               std::count(invariants.begin(), invariants.end(), bound) == 0) {
      return trial;
    }
    return b.apply(Op::Min, {b.convert(bound, Type::Int64), is_exact ? i64(b, kMaxLength) : trial});
  }

  // Gives whether any of the loop's arrays has stayed on the GPU, as an i64.
  Value synchronise(Builder& b, const Node& loop, Value accesses) {
    std::set<Value> changed;
    walk(loop, [&](const Node& node) {
      if (node.op != Op::Load && node.op != Op::MoveOrCopy && node.op != Op::Free)
        changed.insert(node.operands.begin(), node.operands.end());
    });
    Value stayed = i64(b, 0);
    for (const Value array : free_values(f_, loop)) {
      if (!is_array(array)) continue;
      const HostCall sync =
          changed.count(array) != 0 ? HostCall::SyncForWrite : HostCall::SyncForRead;
      stayed = b.or_(stayed, host_calls_.call(b, sync, {array, accesses}));
    }
    return stayed;
  }

  // An inner loop counts as one iteration, since it will ask for itself.
  void prepare(Region& region, Region::iterator loop) {
    std::int64_t nodes = 0;
    std::int64_t accesses = 0;
    walk(*loop, [&](const Node& node) {
      ++nodes;
      if (is_access(node)) ++accesses;
    });
    Builder b(f_, region, loop);
    const Value trips =
        accesses > 0 && nodes <= kMaxCopiedNodes ? short_trip_count(b, *loop) : Value{};
    if (!trips) return run_at_full_speed(region, loop);
    const Value stayed = synchronise(b, *loop, b.mul(trips, i64(b, accesses)));
    // One more iteration finds that the loop has ended.
    const Value iterations =
        b.select(b.equal(stayed, i64(b, 0)), i64(b, 0), b.add(trips, i64(b, 1)));
    const auto [copy, rest] = peel(f_, region, loop, iterations);
    visit(copy->regions[0]);
    run_at_full_speed(*rest, loop);
  }

  void run_at_full_speed(Region& region, Region::iterator loop) {
    Builder b(f_, region, loop);
    const Value unbounded = i64(b, INT64_MAX);
    synchronise(b, *loop, unbounded);
    for_each_node(*loop, [&](Region& inner, Region::iterator node) {
      Builder after(f_, inner, std::next(node));
      if (node->op == Op::New || node->op == Op::MoveOrCopy)
        host_calls_.call(after, HostCall::SyncForWrite, {node->result(), unbounded});
    });
  }

  Function& f_;
  HostCalls host_calls_;
  Substitution same_;
  std::map<Value, Values> copied_;  // The elements of the loads that are left to their stores.
};

}  // namespace

void insert_transfers(Job& job) { Transfers(job.plan, job.options).run(); }

}  // namespace gk::array_passes
