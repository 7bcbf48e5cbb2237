// Reading a graph that `asDeviceGraph()` made. A user could have written to its arrays, so every
// offset is checked.
#include "front/builtins/families.h"
#include "front/builtins/worklist/state.h"
#include "ir/structured.h"

namespace gk::front {
namespace {

using ir::Op;
using ir::Type;

class Graph {
 public:
  Graph(Lowering& cx, const Call& call) : cx_(cx), b_(cx.b) {
    const Value given = cx.lower(call["g"]);
    const auto* list = given.as<ExternalList>();
    if (list == nullptr || !Rf_inherits(list->object, "deviceGraph"))
      cx.errors.refuse("`g` must be made by `asDeviceGraph()`, not be " + describe(given) + ".");
    list_ = *list;
  }

  Value field(const std::string& name) const {
    return cx_.inputs.element_of(list_, {AccessPath::Step::Kind::Name, name}, '$' + name);
  }

  Array array(const std::string& name, RType type = RType::Integer) const {
    const Value found = field(name);
    if (found.as<Array>() == nullptr || found.as<Array>()->type != type)
      cx_.errors.refuse("The graph is damaged: its " + quoted(name) + " are " + describe(found) +
                        ".");
    return *found.as<Array>();
  }

  bool has_weights() const { return field("weights").as<Null>() == nullptr; }

  ir::Value node_count() const {
    return b_.apply(Op::Max, {b_.sub(array("offsets").length, ir::i64(b_, 1)), ir::i64(b_, 0)});
  }

  ir::Value edge_count() const {
    const ir::Value count = array("targets").length;
    return has_weights() ? b_.apply(Op::Min, {count, array("weights", RType::Double).length})
                         : count;
  }

  // How many edges come before those of the node at this offset.
  ir::Value start(ir::Value node) const {
    return b_.convert(b_.load(Type::Int32, array("offsets").pointer, node), Type::Int64);
  }

  // The offset of a node or an edge.
  ir::Value locate(const Scalar& given, ir::Value count, const std::string& noun) const {
    const RType type = std::clamp(cx_.number(given).type, RType::Integer, RType::Int64);
    const Scalar integral = cx_.convert_exactly(given, type, "the " + noun + "'s number");
    const ir::Value number = b_.convert(integral.number, Type::Int64);
    for (const ir::Value holds :
         {b_.apply(Op::Within, {number, count}), b_.not_(integral.missing)}) {
      cx_.errors.check(holds,
                       {"The graph has no " + noun + ' ', detail(0, integral.type), ": it has ",
                        detail(1, RType::Int64), "."},
                       {integral, known(b_, RType::Int64, count)});
    }
    return b_.sub(number, ir::i64(b_, 1));
  }

  ir::Value node(SEXP code) const { return locate(cx_.scalar(code), node_count(), "node"); }

  KnownEdge edge(SEXP code) const {
    const Scalar given = cx_.scalar(code);
    const auto& edges = worklist_state(cx_).edges;
    const auto found = edges.find(given.number);
    if (found != edges.end() && found->second.targets == array("targets").pointer)
      return found->second;
    return {{}, locate(given, edge_count(), "edge"), {}};
  }

 private:
  Lowering& cx_;
  ir::Builder& b_;
  ExternalList list_;
};

Sequence counting(ir::Builder& b, ir::Value first, ir::Value length) {
  Sequence sequence;
  sequence.first = first;
  sequence.length = length;
  sequence.step = ir::i64(b, 1);
  return sequence;
}

Scalar integer(ir::Builder& b, ir::Value number) {
  return known(b, RType::Integer, b.convert(number, Type::Int32));
}

Value lower_nodes(Lowering& cx, const Call& call) {
  const Graph graph(cx, call);
  const ir::Value count = graph.node_count();
  worklist_state(cx).node_offsets[count] = graph.array("offsets").pointer;
  return counting(cx.b, ir::i64(cx.b, 1), count);
}

Value lower_degree(Lowering& cx, const Call& call) {
  const Graph graph(cx, call);
  const ir::Value node = graph.node(call["u"]);
  const ir::Value first = graph.start(node);
  return integer(cx.b, cx.b.sub(graph.start(cx.b.add(node, ir::i64(cx.b, 1))), first));
}

Value lower_edges(Lowering& cx, const Call& call) {
  ir::Builder& b = cx.b;
  const Graph graph(cx, call);
  const ir::Value node = graph.node(call["u"]);
  const ir::Value one = ir::i64(b, 1);
  const ir::Value start = graph.start(node);
  const ir::Value end = graph.start(b.add(node, one));
  const ir::Value first = b.add(start, one);
  const ir::Value count = graph.edge_count();
  cx.errors.check(
      b.and_(b.apply(Op::Within, {b.add(end, one), b.add(count, one)}),
             b.apply(Op::Within, {first, b.add(b.apply(Op::Max, {end, ir::i64(b, 0)}), one)})),
      {"The graph is damaged: its `offsets` are out of order."});
  // The minimum does not change the length. It gives the loop a bound that holds for all nodes,
  // from which the number of pushes can be bounded.
  const Scalar most = cx.number(cx.scalar(graph.field("maxDegree"), R_NilValue));
  const ir::Value bound = b.apply(Op::Max, {b.convert(most.number, Type::Int64), ir::i64(b, 0)});
  const ir::Value length = b.apply(Op::Min, {b.sub(end, start), bound});
  worklist_state(cx).ranges[first] = {graph.array("targets").pointer, start,
                                      integer(b, b.add(node, one))};
  return counting(b, first, length);
}

Value lower_source(Lowering& cx, const Call& call) {
  ir::Builder& b = cx.b;
  const Graph graph(cx, call);
  const KnownEdge edge = graph.edge(call["e"]);
  if (edge.targets) return edge.source;
  return integer(b, ir::search(b, graph.node_count(), [&](ir::Value node) {
                   return b.less(edge.offset, graph.start(node));
                 }));
}

Value lower_target(Lowering& cx, const Call& call) {
  const Graph graph(cx, call);
  const ir::Value offset = graph.edge(call["e"]).offset;
  return known(cx.b, RType::Integer,
               cx.b.load(Type::Int32, graph.array("targets").pointer, offset));
}

Value lower_weight(Lowering& cx, const Call& call) {
  const Graph graph(cx, call);
  const ir::Value offset = graph.edge(call["e"]).offset;
  if (!graph.has_weights()) return known(cx.b, RType::Double, cx.f.real(Type::Double, 1));
  return element_at(cx, graph.array("weights", RType::Double), offset);
}

Value lower_number(Lowering& cx, const Call& call) {
  const Graph graph(cx, call);
  const Array numbers = graph.array("numbers");
  return element_at(cx, numbers, graph.locate(cx.scalar(call["e"]), numbers.length, "edge"));
}

}  // namespace

Scalar loop_element(Lowering& cx, const Value& iterable, ir::Value position) {
  Scalar element = element_at(cx, iterable, position);
  const auto* sequence = iterable.as<Sequence>();
  if (sequence == nullptr || sequence->is_reversed) return element;
  WorklistState& state = worklist_state(cx);
  if (const auto range = state.ranges.find(sequence->first); range != state.ranges.end()) {
    KnownEdge& edge = state.edges[element.number] = range->second;
    edge.offset = cx.b.add(edge.offset, position);
  }
  return element;
}

Builtins graph_builtins() {
  return {
      {"graphNodes", {"g"}, lower_nodes},       {"outDegree", {"g", "u"}, lower_degree},
      {"outEdges", {"g", "u"}, lower_edges},    {"edgeSrc", {"g", "e"}, lower_source},
      {"edgeDst", {"g", "e"}, lower_target},    {"edgeWeight", {"g", "e"}, lower_weight},
      {"edgeNumber", {"g", "e"}, lower_number},
  };
}

}  // namespace gk::front
