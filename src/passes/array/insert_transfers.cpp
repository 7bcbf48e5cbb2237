// Host-device coherence. Host code knows an array by its address in the host's memory, where the
// contents may be stale, so it asks the runtime to synchronise before each access.
//
//   %v = load %x, %i      =>    call gk::peek %x, %i;  %v = load %x, %i
//   store %x, %i, %v            call gk::touch %x;     store %x, %i, %v
//
// A loop that launches nothing synchronises all its arrays first, and so runs at full speed.
#include "passes/array/host_calls.h"
#include "passes/array/passes.h"

namespace gk::array_passes {
namespace {

class Transfers {
 public:
  Transfers(Plan& plan, const Options& options) : f_(plan.host), host_calls_(plan, options) {}

  void visit(Region& region) {
    for (auto node = region.begin(); node != region.end(); ++node) {
      Builder b(f_, region, node);
      if (node->op == Op::Loop && stays_on_host(*node)) {
        prepare(b, *node);
      } else if (node->op == Op::Load && is_array(node->operands[0])) {
        const Value byte = b.mul(node->operands[1], i64(b, size_in_bytes(f_.type(node->result()))));
        host_calls_.call(b, HostCall::ReadElement, {node->operands[0], byte});
      } else if (node->op == Op::Store && is_array(node->operands[0])) {
        host_calls_.call(b, HostCall::SyncForWrite, {node->operands[0]});
      } else {
        for (Region& inner : node->regions) visit(inner);
      }
    }
  }

 private:
  bool is_array(Value value) const {
    return f_.type(value) == Type::Pointer && value != host_calls_.slots();
  }

  bool stays_on_host(const Node& loop) const {
    return !contains(loop, [&](const Node& node) {
      return node.op == Op::Library || host_calls_.is_call(node, HostCall::Launch);
    });
  }

  void prepare(Builder& b, Node& loop) {
    std::set<Value> changed;
    walk(loop, [&](const Node& node) {
      if (node.op != Op::Load && node.op != Op::MoveOrCopy && node.op != Op::Free)
        changed.insert(node.operands.begin(), node.operands.end());
    });
    for (const Value array : free_values(f_, loop)) {
      if (is_array(array))
        host_calls_.call(
            b, changed.count(array) != 0 ? HostCall::SyncForWrite : HostCall::SyncForRead, {array});
    }
    for_each_node(loop, [&](Region& region, Region::iterator node) {
      Builder after(f_, region, std::next(node));
      if (node->op == Op::New) host_calls_.call(after, HostCall::SyncForWrite, {node->result()});
    });
  }

  Function& f_;
  HostCalls host_calls_;
};

}  // namespace

void insert_transfers(Job& job) {
  Transfers(job.plan, job.options).visit(job.plan.host.body.regions[0]);
}

}  // namespace gk::array_passes
