#include "driver/kernel/race_risk.h"

#include <algorithm>
#include <cmath>

#include "analysis/def_use.h"

namespace gk {
namespace {

using ir::Geometry;
using ir::Node;
using ir::Op;

// A subscript that is the thread's global index along an axis, plus a constant.
using OwnIndex = std::pair<int, double>;

class IndexReader {
 public:
  IndexReader(const ir::Function& function, const passes::DefUse& def_use)
      : f_(function), def_use_(def_use) {}

  std::optional<OwnIndex> read(ir::Value subscript) const {
    IndexTerms sum;
    if (!add(sum, subscript, 1, 0) || sum.threads.size() != 1 || sum.threads != sum.blocks ||
        sum.threads.begin()->second != 1)
      return std::nullopt;
    return OwnIndex{sum.threads.begin()->first, sum.constant};
  }

 private:
  // By axis, the coefficients of `threadIdx` and of `blockIdx * blockDim`.
  struct IndexTerms {
    std::map<int, int> threads;
    std::map<int, int> blocks;
    double constant = 0;
  };

  // Skips what changes only an integer's type, or makes it NA, which fails as a
  // subscript.
  const Node* source(ir::Value value) const {
    const Node* node = def_use_.definition(value);
    if (node == nullptr) return nullptr;
    const ir::Type type = f_.type(value);
    if (node->op == Op::Convert && (ir::is_integer(type) || type == ir::Type::Double))
      return source(node->operands[0]);
    const bool is_na = node->op == Op::Select && f_.is_constant(node->operands[1]) &&
                       ir::is_real(type) && std::isnan(f_[node->operands[1]].real);
    return is_na ? source(node->operands[2]) : node;
  }

  static bool is(const Node* node, Geometry which) {
    return node != nullptr && node->op == Op::Geometry &&
           node->get<ir::GeometryQuery>().which == which;
  }

  bool add(IndexTerms& sum, ir::Value value, int sign, int depth) const {
    constexpr int kMaxDepth = 8;
    if (f_.is_constant(value)) {
      const double number =
          ir::is_real(f_.type(value)) ? f_[value].real : static_cast<double>(f_[value].integer);
      sum.constant += sign * number;
      return number == std::floor(number);
    }
    const Node* node = source(value);
    if (node == nullptr || depth == kMaxDepth) return false;
    const ir::Values& in = node->operands;
    if (node->op == Op::Add || node->op == Op::Sub) {
      return add(sum, in[0], sign, depth + 1) &&
             add(sum, in[1], node->op == Op::Add ? sign : -sign, depth + 1);
    }
    if (is(node, Geometry::ThreadIndex)) {
      sum.threads[node->get<ir::GeometryQuery>().axis] += sign;
      return true;
    }
    if (node->op != Op::Mul) return false;
    const Node* block = source(in[0]);
    const Node* size = source(in[1]);
    if (is(size, Geometry::BlockIndex)) std::swap(block, size);
    if (!is(block, Geometry::BlockIndex) || !is(size, Geometry::BlockSize) ||
        block->get<ir::GeometryQuery>().axis != size->get<ir::GeometryQuery>().axis)
      return false;
    sum.blocks[block->get<ir::GeometryQuery>().axis] += sign;
    return true;
  }

  const ir::Function& f_;
  const passes::DefUse& def_use_;
};

// The values from which something that is written, or its place, is computed.
std::vector<bool> find_stored_values(const ir::Function& function, const passes::DefUse& def_use) {
  ir::Values pending;
  ir::walk(function.body, [&](const Node& node) {
    if (node.op == Op::Store || node.op == Op::Atomic)
      pending.insert(pending.end(), node.operands.begin(), node.operands.end());
  });
  std::vector<bool> is_stored(function.value_count());
  while (!pending.empty()) {
    const ir::Value value = pending.back();
    pending.pop_back();
    const Node* node = def_use.definition(value);
    if (is_stored[value.id] || node == nullptr) continue;
    is_stored[value.id] = true;
    for (const ir::Value source : def_use.sources(value)) pending.push_back(source);
    if (node->op == Op::If) pending.push_back(node->operands[0]);
  }
  return is_stored;
}

struct ArrayAccess {
  const Node* node;
  std::vector<std::optional<OwnIndex>> subscripts;

  bool is_own() const {
    return std::any_of(subscripts.begin(), subscripts.end(),
                       [](const auto& subscript) { return subscript.has_value(); });
  }
};

// Whether all have, in one position, one subscript that is the thread's own along the axis.
bool separates(const std::vector<ArrayAccess>& accesses, int axis) {
  const auto& first = accesses[0].subscripts;
  for (std::size_t k = 0; k < first.size(); ++k) {
    const auto agrees = [&](const ArrayAccess& other) {
      return other.subscripts.size() == first.size() && other.subscripts[k] == first[k];
    };
    if (first[k] && first[k]->first == axis &&
        std::all_of(accesses.begin(), accesses.end(), agrees))
      return true;
  }
  return false;
}

}  // namespace

RaceRisk::RaceRisk(const front::Program& program) {
  const ir::Function& f = program.function;
  const passes::DefUse def_use(f);
  const IndexReader reader(f, def_use);
  std::map<ir::Value, std::vector<ArrayAccess>> arrays;
  ir::walk(f.body, [&](const Node& node) {
    if ((node.op != Op::Load && node.op != Op::Store && node.op != Op::Atomic) || node.site == 0)
      return;
    const auto& array = program.sites[node.site - 1].array;
    if (!array || array->is_internal) return;
    // Anything but a parameter is a shared array, or may be one of several arrays.
    has_shared_arrays_ = has_shared_arrays_ || def_use.definition(node.operands[0]) != nullptr;
    ArrayAccess& access = arrays[node.operands[0]].emplace_back(ArrayAccess{&node, {}});
    for (const ir::Value subscript : array->subscripts)
      access.subscripts.push_back(reader.read(subscript));
  });

  const std::vector<bool> is_stored = find_stored_values(f, def_use);
  // Two threads may both pass a test that one should, and a sum would count both.
  bool accumulates = false;
  ir::walk(f.body, [&](const Node& node) {
    accumulates = accumulates ||
                  (node.op == Op::Atomic && node.get<ir::AtomicAccess>().kind == ir::Atomic::Add);
  });
  for (const auto& [pointer, accesses] : arrays) {
    const auto all = [&all = accesses](const auto& test) {
      return std::all_of(all.begin(), all.end(), test);
    };
    const bool has_no_owner =
        def_use.definition(pointer) == nullptr &&
        all([](const ArrayAccess& each) { return each.node->op != Op::Store || !each.is_own(); });
    if (all([](const ArrayAccess& each) { return each.node->op != Op::Store; })) continue;
    bool is_atomic = true;
    for (const ArrayAccess& access : accesses) {
      const Node& node = *access.node;
      if (has_no_owner && !accumulates && node.op == Op::Load && !is_stored[node.result().id]) {
        benign_sites.insert(node.site);
      } else if (node.op != Op::Atomic) {
        is_atomic = false;
      }
    }
    for (int axis = 0; axis < 3 && !is_atomic; ++axis)
      is_separated_[axis] = is_separated_[axis] && separates(accesses, axis);
  }
}

bool RaceRisk::may_race(const runtime::LaunchShape& shape) const {
  for (int axis = 0; axis < 3; ++axis) {
    if (shape.threads_along(axis) > 1 && (has_shared_arrays_ || !is_separated_[axis])) return true;
  }
  return false;
}

}  // namespace gk
