// Host code knows an array by its address in the host's memory, whose contents may be out of date.
// A loop that launches nothing fetches all its arrays first, and so runs at full speed.
#include "passes/array/host_calls.h"
#include "passes/array/passes.h"

namespace gk::array_passes {
namespace {

class Transfers {
 public:
  Transfers(Plan& plan, const Options& options) : f_(plan.host), services_(plan, options) {}

  void visit(Region& region) {
    for (auto node = region.begin(); node != region.end(); ++node) {
      Builder b(f_, region, node);
      if (node->op == Op::Loop && is_quiet(*node)) {
        prepare(b, *node);
      } else if (node->op == Op::Load && is_array(node->operands[0])) {
        const Value byte = b.mul(node->operands[1], i64(b, size_in_bytes(f_.type(node->result()))));
        services_.call(b, HostCall::Peek, {node->operands[0], byte});
      } else if (node->op == Op::Store && is_array(node->operands[0])) {
        services_.call(b, HostCall::Touch, {node->operands[0]});
      } else {
        for (Region& inner : node->regions) visit(inner);
      }
    }
  }

 private:
  bool is_array(Value value) const {
    return f_.type(value) == Type::Pointer && value != services_.slots();
  }

  bool is_quiet(const Node& loop) const {
    return !contains(loop, [&](const Node& node) {
      return node.op == Op::Library || services_.is_call(node, HostCall::Launch);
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
        services_.call(b, changed.count(array) != 0 ? HostCall::Touch : HostCall::Fetch, {array});
    }
    for_each_node(loop, [&](Region& region, Region::iterator node) {
      Builder after(f_, region, std::next(node));
      if (node->op == Op::New) services_.call(after, HostCall::Touch, {node->result()});
    });
  }

  Function& f_;
  HostCalls services_;
};

}  // namespace

void insert_transfers(Plan& plan, const Options& options) {
  Transfers(plan, options).visit(plan.host.body.regions[0]);
}

}  // namespace gk::array_passes
