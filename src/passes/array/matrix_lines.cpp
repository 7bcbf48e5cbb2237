#include "passes/array/matrix_lines.h"

namespace gk::array_passes {
namespace {

bool is_over(const Function& f, const Node& loop, Value extent) {
  return loop.op == Op::ParallelFor && loop.operands[0] == extent && f.equals(loop.operands[1], 1);
}

// The operands of the offset of an element.
Values element_of(const Lines& lines, Value line, Value position) {
  return lines.are_rows ? Values{line, position, lines.rows()}
                        : Values{position, line, lines.rows()};
}

class LineCopier {
 public:
  LineCopier(Function& function, const passes::DefUse& def_use, const Lines& lines, Value line)
      : f_(function), def_use_(def_use), lines_(lines), line_(line), cloner_(function, function) {}

  std::optional<LineWork> run(const Node& loop) {
    if (loop.role != Role::Usual ||
        contains(loop, [&](const Node& node) { return &node != &loop && !is_plain(node); }))
      return {};
    Builder b(f_, work_.code);
    if (is_over(f_, loop, lines_.count)) {
      copy_body(b, loop, {line_, i64(b, 0)});
      work_.yields = cloner_(loop.regions[0].back().operands);
    } else if (is_map(loop)) {
      copy_map(b, loop);
    } else {
      return {};
    }
    for (const Node& node : work_.code) find_footprints(node, {}, true);
    const auto is_unknown = [&](Value array) {
      return work_.footprints[array] == Footprint::Unknown;
    };
    if (std::any_of(work_.written.begin(), work_.written.end(), is_unknown)) return {};
    return std::move(work_);
  }

 private:
  // Code with other loops than those along the line does not wait for memory.
  bool is_plain(const Node& node) const {
    switch (node.op) {
      case Op::ParallelFor:
        return is_over(f_, node, lines_.length) && !is_nest(node);
      case Op::Load:
      case Op::Store:
      case Op::Reduce:
      case Op::Count:
      case Op::Check:
      case Op::Fail:
      case Op::Warn:
      case Op::If:
      case Op::Block:
      case Op::Exit:
      case Op::Table:
        return true;
      default:
        return is_pure(node.op) && f_.type(node.result()) != Type::Pointer;
    }
  }

  bool is_made_by(Value value, Op op, Value a, Value b) const {
    const Node* node = def_use_.definition(value, op);
    return node != nullptr && (node->operands == Values{a, b} || node->operands == Values{b, a});
  }

  bool is_collapsed(const Node& loop) const {
    return f_.equals(loop.operands[1], 1) &&
           is_made_by(loop.operands[0], Op::Mul, lines_.count, lines_.length);
  }

  bool is_map(const Node& loop) const {
    return loop.results.empty() && !is_nest(loop) &&
           (loop.operands == Values{lines_.rows(), lines_.columns()} || is_collapsed(loop));
  }

  void copy_body(Builder& b, const Node& loop, const Values& indices) {
    for (std::size_t k = 0; k < 2; ++k) cloner_.set(loop.parameters[k], indices[k]);
    for (const Node& node : loop.regions[0]) {
      if (node.op != Op::Exit) cloner_.copy(b, node);
    }
  }

  void copy_map(Builder& b, const Node& loop) {
    work_.is_map = true;
    ParallelForBuilder along(b, lines_.length, i64(b, 1), loop.site);
    add_origins(f_, loop, along.node());
    const Values element = element_of(lines_, line_, along.row());
    const Value offset = b.apply(Op::Offset, element);
    copy_body(b, loop, is_collapsed(loop) ? Values{offset, i64(b, 0)} : element);
    along.finish();
    if (!is_collapsed(loop)) return;

    // It divides to find its row and column.
    Substitution same;
    walk(loop, [&](const Node& node) {
      if ((node.op == Op::FloorMod || node.op == Op::FloorDiv) &&
          node.operands[0] == loop.parameters[0] && is_row_count(node.operands[1]))
        same.set(cloner_(node.result()), element[node.op == Op::FloorMod ? 0 : 1]);
    });
    same.apply(along.node());
  }

  // Within a loop over the matrix, which therefore has a row.
  bool is_row_count(Value value) const {
    return value == lines_.rows() ||
           is_made_by(value, Op::Max, lines_.rows(), f_.integer(Type::Int64, 1));
  }

  // `position` is the index of the inner loop around the node, if there is one.
  void find_footprints(const Node& node, Value position, bool is_outermost) {
    if (node.op == Op::Offset && position && node.operands == element_of(lines_, line_, position))
      work_.positions[node.result()] = position;
    if (node.op == Op::Load || node.op == Op::Store) {
      const Value offset = node.operands[1];
      const bool is_element = offset == line_ && (node.op == Op::Load || is_outermost);
      const Footprint found = is_element                           ? Footprint::Element
                              : work_.positions.count(offset) != 0 ? Footprint::Line
                                                                   : Footprint::Unknown;
      Footprint& known = work_.footprints.try_emplace(node.operands[0], found).first->second;
      if (known != found) known = Footprint::Unknown;
      if (node.op == Op::Store) work_.written.insert(node.operands[0]);
    }
    for (const Region& region : node.regions) {
      for (const Node& inner : region)
        find_footprints(inner, node.op == Op::ParallelFor ? node.parameters[0] : position, false);
    }
  }

  Function& f_;
  const passes::DefUse& def_use_;
  const Lines& lines_;
  const Value line_;
  Cloner cloner_;
  LineWork work_;
};

}  // namespace

std::optional<Lines> lines_read_by(const Function& function, const Node& nest) {
  if (nest.op != Op::ParallelFor || !function.equals(nest.operands[1], 1)) return {};
  for (const Node& inner : nest.regions[0]) {
    if (inner.op != Op::ParallelFor || function.equals(inner.operands[0], 1)) continue;
    for (const bool are_rows : {true, false}) {
      const Lines lines{are_rows, nest.operands[0], inner.operands[0]};
      const Values element = element_of(lines, nest.parameters[0], inner.parameters[0]);
      const auto is_element = [&](const Node& node) {
        return node.op == Op::Offset && node.operands == element;
      };
      if (contains(inner, is_element)) return lines;
    }
  }
  return {};
}

std::optional<LineWork> work_on_line(Function& function, const passes::DefUse& def_use,
                                     const Node& loop, const Lines& lines, Value line) {
  return LineCopier(function, def_use, lines, line).run(loop);
}

}  // namespace gk::array_passes
