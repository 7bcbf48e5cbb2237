// Instrumentation for the race checker. It runs before the pipeline, so that the checker sees each
// access as the user wrote it.
//
//   store %y, %i, %v    =>    %verdict = call gk::observe Write, ..., %y, %i, ...
//                             check (%verdict == 0)
//                             store %y, %i, %v
#include <set>

#include "ir/builder.h"
#include "ir/observation.h"
#include "passes/scalar/passes.h"

namespace gk::passes {
namespace {

using namespace ir;

constexpr std::size_t kArrayOperand = 4;
constexpr std::size_t kOperands = 8 + kObservedExtents;

// The sites of the atomics whose old values matter.
std::set<int> find_fetches(Function function) {
  remove_dead_code(function);
  const std::vector<int> uses = count_uses(function);
  std::set<int> sites;
  walk(function.body, [&](const Node& node) {
    if (node.op == Op::Atomic && uses[node.result().id] > 0) sites.insert(node.site);
  });
  return sites;
}

class Instrumenter {
 public:
  Instrumenter(Function& function, const std::map<int, Values>& extents)
      : f_(function),
        extents_(extents),
        fetches_(find_fetches(function)),
        routine_(static_cast<int>(function.routines.size())) {
    Routine routine{kObserveRoutine, Type::Int32, std::vector(kOperands, Type::Int64)};
    routine.is_host_routine = true;
    routine.parameters[kArrayOperand] = Type::Pointer;
    f_.routines.push_back(std::move(routine));
  }

  void instrument_region(Region& region) {
    for (auto node = region.begin(); node != region.end(); ++node) {
      for (Region& inner : node->regions) instrument_region(inner);
      Builder before(f_, region, node);
      if (node->op == Op::Barrier) {
        observe(before, Observation::Barrier, {});
      } else if (node->op == Op::Fence) {
        const bool of_warp = node->get<FenceOrder>().scope == Scope::Warp;
        observe(before, of_warp ? Observation::WarpBarrier : Observation::Fence, {});
      } else if (node->op == Op::Load || node->op == Op::Store || node->op == Op::Atomic) {
        if (extents_.count(node->site) != 0) observe_access(before, *node);
      }
    }
  }

 private:
  Value number(std::int64_t value) { return f_.integer(Type::Int64, value); }

  Value position(Builder& b, Geometry index, Geometry size) {
    Value place = number(0);
    for (int axis = 2; axis >= 0; --axis) {
      place = b.add(b.mul(place, b.convert(b.geometry(size, axis), Type::Int64)),
                    b.convert(b.geometry(index, axis), Type::Int64));
    }
    return place;
  }

  Value observe(Builder& b, Observation event, const Values& about, int site = 0) {
    Values operands = {number(static_cast<int>(event)), number(site),
                       position(b, Geometry::BlockIndex, Geometry::GridSize),
                       position(b, Geometry::ThreadIndex, Geometry::BlockSize)};
    operands.insert(operands.end(), about.begin(), about.end());
    if (about.empty()) operands.push_back(f_.undefined(Type::Pointer));
    operands.resize(kOperands, number(0));
    Node& call = b.insert(Op::Call, std::move(operands), Type::Int32);
    call.attribute = RoutineId{routine_};
    return call.result();
  }

  Observation event_of(const Node& node) const {
    if (node.op != Op::Atomic) return node.op == Op::Load ? Observation::Read : Observation::Write;
    if (fetches_.count(node.site) != 0) return Observation::AtomicFetch;
    return node.get<AtomicAccess>().kind == Atomic::Exchange ? Observation::AtomicWrite
                                                             : Observation::AtomicUpdate;
  }

  void observe_access(Builder& b, const Node& node) {
    const bool stores = node.op == Op::Store;
    const Type type = f_.type(stores ? node.operands[2] : node.result());
    Value bits = stores ? node.operands[2] : number(0);
    if (stores && is_real(type))
      bits = b.reinterpret(bits, type == Type::Double ? Type::Int64 : Type::Int32);
    Values about = {node.operands[0], node.operands[1], number(size_in_bytes(type)),
                    b.convert(bits, Type::Int64)};
    const Values& extents = extents_.at(node.site);
    for (std::size_t k = 1; k < extents.size() && extents.size() <= kObservedExtents + 1; ++k) {
      about.push_back(b.convert(extents[k - 1], Type::Int64));
    }
    const Value verdict = observe(b, event_of(node), about, node.site);
    b.check(b.equal(verdict, b.like(verdict, 0)), node.site);
  }

  Function& f_;
  const std::map<int, Values>& extents_;
  const std::set<int> fetches_;
  const int routine_;
};

}  // namespace

void instrument(Function& function, const std::map<int, Values>& extents) {
  Instrumenter(function, extents).instrument_region(function.body.regions[0]);
}

}  // namespace gk::passes
