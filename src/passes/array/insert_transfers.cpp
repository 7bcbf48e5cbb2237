// Host-device coherence. Host code knows an array by its address in the host's memory, where the
// contents may be stale or absent, so the runtime makes its accesses for it.
//
//   %v = load %x, %i      =>    %v = call gk::read_element %x, %i
//   store %x, %i, %v            call gk::write_element %x, %i, %v
//
// A loop that launches nothing synchronises all its arrays first, and so runs at full speed. If it
// may make only a few accesses, the runtime may leave an array on the GPU, and a copy of the loop
// then makes them one by one.
#include "analysis/counted_loop.h"
#include "passes/array/host_calls.h"
#include "passes/array/passes.h"

namespace gk::array_passes {
namespace {

// A loop is not copied if it has more nodes than this, or is known to make more accesses.
constexpr std::int64_t kMaxCopiedNodes = 150;
constexpr std::int64_t kManyAccesses = 4096;

Value to_bits(Builder& b, Value value) {
  const Type type = b.function().type(value);
  if (is_real(type)) value = b.reinterpret(value, type == Type::Float ? Type::Int32 : Type::Int64);
  return b.convert(value, Type::Int64);
}

Value from_bits(Builder& b, Value bits, Type type) {
  if (type == Type::Bool) return b.not_(b.equal(bits, i64(b, 0)));
  if (!is_real(type)) return b.convert(bits, type);
  return b.reinterpret(b.convert(bits, type == Type::Float ? Type::Int32 : Type::Int64), type);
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

  // A bound on the accesses of a loop that is worth copying, or no value. An inner loop counts as
  // one iteration, since it will ask for itself.
  Value most_accesses(Builder& b, const Node& loop, const Values& invariants) const {
    std::int64_t nodes = 0;
    std::int64_t accesses = 0;
    walk(loop, [&](const Node& node) {
      ++nodes;
      if (is_access(node)) ++accesses;
    });
    const Value trips = passes::max_trip_count(loop);
    if (!trips || nodes > kMaxCopiedNodes || accesses == 0) return {};
    if (f_.is_constant(trips) ? f_[trips].integer > kManyAccesses
                              : std::count(invariants.begin(), invariants.end(), trips) == 0)
      return {};
    const Value capped = b.apply(Op::Min, {b.convert(trips, Type::Int64), i64(b, kMaxLength)});
    return b.mul(capped, i64(b, accesses));
  }

  void prepare(Region& region, Region::iterator loop) {
    Builder b(f_, region, loop);
    std::set<Value> changed;
    walk(*loop, [&](const Node& node) {
      if (node.op != Op::Load && node.op != Op::MoveOrCopy && node.op != Op::Free)
        changed.insert(node.operands.begin(), node.operands.end());
    });
    const Values invariants = free_values(f_, *loop);
    const Value accesses = most_accesses(b, *loop, invariants);
    const Value unbounded = i64(b, INT64_MAX);
    Value stayed = i64(b, 0);
    for (const Value array : invariants) {
      if (!is_array(array)) continue;
      const HostCall sync =
          changed.count(array) != 0 ? HostCall::SyncForWrite : HostCall::SyncForRead;
      stayed = b.or_(stayed, host_calls_.call(b, sync, {array, accesses ? accesses : unbounded}));
    }

    const auto at_full_speed = [&](Node& version) {
      for_each_node(version, [&](Region& inner, Region::iterator node) {
        Builder after(f_, inner, std::next(node));
        if (node->op == Op::New || node->op == Op::MoveOrCopy)
          host_calls_.call(after, HostCall::SyncForWrite, {node->result(), unbounded});
      });
      return version.results;
    };
    const auto by_elements = [&](Node& version) {
      version.role = Role::Remainder;
      visit(version.regions[0]);
      return version.results;
    };
    if (!accesses) return void(at_full_speed(*loop));
    const Values results = choose(
        b, b.equal(stayed, i64(b, 0)), [&] { return at_full_speed(Cloner(f_, f_).copy(b, *loop)); },
        [&] { return by_elements(Cloner(f_, f_).copy(b, *loop)); });
    for (std::size_t k = 0; k < results.size(); ++k) same_.set(loop->results[k], results[k]);
    region.erase(loop);
  }

  Function& f_;
  HostCalls host_calls_;
  Substitution same_;
  std::map<Value, Values> copied_;  // The elements of the loads that are left to their stores.
};

}  // namespace

void insert_transfers(Job& job) { Transfers(job.plan, job.options).run(); }

}  // namespace gk::array_passes
