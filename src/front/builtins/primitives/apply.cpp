// The primitives behind `sapply()` and its kin. Their `rule` is a function of an offset that calls
// the user's function.
#include "front/builtins/broadcast.h"
#include "front/builtins/primitives/operations.h"
#include "front/values/flat_arrays.h"
#include "front/values/type_tags.h"

namespace gk::front {
namespace {

using ir::Op;
using ir::Type;

Value lower_summary(Lowering& cx, const Call& call) {
  return cx.summaries.summarise(lower_to<Callable>(cx, call["rule"]), call.code(),
                                cx.f.equals(flag(cx, call.given("serial")), 1));
}

// These two are of a rule that has a summary.
Value lower_form(Lowering& cx, const Call& call) {
  constexpr std::array kNames = {"short",    "long", "labelled", "matrix",
                                 "optional", "list", "other"};
  return Text{kNames[static_cast<int>(lower_to<Callable>(cx, call["rule"]).summary->form)]};
}

// A parallel loop runs a rule with long results more than once, which its output would show.
Value lower_is_parallel(Lowering& cx, const Call& call) {
  const Callable rule = lower_to<Callable>(cx, call["rule"]);
  const Summary& summary = *rule.summary;
  return known(cx.b, RType::Logical,
               cx.f.boolean(summary.is_independent &&
                            (summary.form == Summary::Form::Short || !summary.prints)));
}

// The type in R of each iteration's value, if that has a tag; otherwise NULL.
Value collect_types(ir::ParallelForBuilder& loop, const Value& value, ir::Value iterations) {
  if (!value.tag.code) return Null{};
  return flat_array(RType::Integer, loop.collect({value.tag.code}), iterations);
}

// Results that are scalars or short vectors, end to end: their `values`, `labels`, `width` and
// `types`.
Value lower_each(Lowering& cx, const Call& call) {
  ir::Builder& b = cx.b;
  const ir::Value length = offset_argument(cx, call["n"]);
  const RuleArgument rule(cx, call, "rule");
  List found{{}, {"values", "labels", "width", "types"}};
  parallel_for(cx, {length, b.like(length, 1)}, [&](ir::ParallelForBuilder& loop) {
    const Value value = rule.at(loop.row());
    const Vector vector = as_vector(value).value();
    const Value types = collect_types(loop, value, length);
    ir::Values stored;
    ir::Values labels;
    for (const Scalar& element : vector.elements) {
      for (const ir::Value part : stored_parts(b, element)) stored.push_back(part);
      labels.push_back(element.label ? element.label : b.like(length, 0));
    }
    const bool has_labels = std::any_of(labels.begin(), labels.end(),
                                        [&](ir::Value label) { return !cx.f.equals(label, 0); });
    const auto array = [&](RType type, const ir::Values& parts) {
      return flat_array(type, loop.collect(parts), {});
    };
    found.elements = {
        array(vector.elements[0].type, stored),
        has_labels ? Value(array(RType::String, labels)) : Null{},
        known(b, RType::Int64, b.like(length, static_cast<std::int64_t>(labels.size()))), types};
  });
  const ir::Value total = b.mul(found.elements[2].as<Scalar>()->number, length);
  for (const std::size_t k : {0, 1}) {
    if (auto* array = found.elements[k].as<Array>()) array->length = total;
  }
  return found;
}

// Program slicing. Of nodes that were run only to find `wanted`, drops those that do work which it
// does not need. A check stays if a read that stays may rely on it, or if it needs no such work.
void keep_what_finds(ir::Region& nodes, std::set<ir::Value> wanted) {
  const auto uses_any = [](const ir::Node& node, const std::set<ir::Value>& values) {
    bool uses = false;
    ir::walk(node, [&](const ir::Node& inner) {
      for (const ir::Value operand : inner.operands) uses = uses || values.count(operand) != 0;
    });
    return uses;
  };
  std::set<const ir::Node*> working;
  std::set<ir::Value> worked;
  for (const ir::Node& node : nodes) {
    bool works = uses_any(node, worked);
    ir::walk(node, [&](const ir::Node& inner) {
      works = works || inner.op == Op::ParallelFor || inner.op == Op::Loop ||
              inner.op == Op::Library || inner.op == Op::Atomic;
    });
    if (!works) continue;
    working.insert(&node);
    worked.insert(node.results.begin(), node.results.end());
  }
  bool is_relied_on = false;
  for (auto node = nodes.end(); node != nodes.begin();) {
    const auto is_wanted = [&](ir::Value value) { return wanted.count(value) != 0; };
    --node;
    const bool is_needed = std::any_of(node->results.begin(), node->results.end(), is_wanted);
    const bool guards = is_relied_on && (node->op == Op::Check || node->op == Op::If);
    if (working.count(&*node) != 0 && !is_needed && !guards) {
      node = nodes.erase(node);
      continue;
    }
    is_relied_on = is_relied_on || working.count(&*node) != 0;
    ir::walk(*node, [&](const ir::Node& inner) {
      wanted.insert(inner.operands.begin(), inner.operands.end());
    });
  }
}

// The length and the rows of what the code gives. It changes no variable, and gives no warning.
Value lower_measured(Lowering& cx, const Call& call) {
  const Checkpoint start = cx.flow.checkpoint();
  const Scoped silence(cx.errors.suppresses_warnings, true);
  const Value value = as_data(cx, cx.lower_as_held(call["code"]));
  const ir::Value length = any_length(cx, value);
  const ir::Value rows = value.as<Array>() != nullptr ? extent_of(*value.as<Array>(), 0) : length;
  ir::Region& region = *start.region;
  auto first = region.end();
  while (first != region.begin() && &*std::prev(first) != start.last) --first;
  ir::Region made;
  made.splice(made.end(), region, first, region.end());
  cx.flow.go_back(start);
  keep_what_finds(made, {length, rows});
  region.splice(region.end(), made);
  return List{{known(cx.b, RType::Int64, length), known(cx.b, RType::Int64, rows)},
              {"length", "rows"}};
}

// Evaluates the code with the random numbers that the first iteration of the next loop will have.
Value lower_first_iteration(Lowering& cx, const Call& call) {
  const ir::Value earlier = cx.random.draw_count();
  const Scoped inside = cx.iterations.enter();
  Value value;
  cx.iterations.unroll(1, [&](std::int64_t) { value = cx.evaluate(call["code"]); });
  cx.random.set_draw_count(earlier);
  return value;
}

// Copies an iteration's vector to `start` in an array of length `total`, and gives that array.
Array place(Lowering& cx, ir::ParallelForBuilder& loop, const Value& given, ir::Value start,
            ir::Value total) {
  const auto* optional = given.as<OptionalScalar>();
  const Value part =
      element_type(given)
          ? given
          : flatten(cx.b, given, optional != nullptr ? optional->scalar.type : RType::Logical);
  const RType type = element_type(part).value();
  const ir::Value offset = count_parts(cx.b, type, start);
  const auto [rows, columns] = space_for(cx, part);
  ir::ParallelForBuilder inner(cx.b, rows, columns, cx.errors.site({}));
  inner.node().role = ir::Role::Placed;
  const ir::Value copy = inner.collect(stored_parts(cx.b, element_at(cx, part, inner.offset())));
  inner.finish();
  ir::Region& outside = *cx.random.streams().back().region;
  ir::Builder before(cx.f, outside, std::prev(outside.end()));
  const ir::Value all =
      loop.yield(Op::Place, {copy, count_parts(before, type, total), offset}, Type::Pointer);
  cx.b.region().back().element = info(type).stored;
  return flat_array(type, all, total);
}

// The vectors that `rule` gives, each at its `start` in `values` of length `total`, and their
// `types`. If `labels` is a function, it gives the names of a vector, which are placed likewise.
Value lower_place(Lowering& cx, const Call& call) {
  const ir::Value length = offset_argument(cx, call["n"]);
  const ir::Value total = offset_argument(cx, call["total"]);
  const RuleArgument start(cx, call, "start");
  const RuleArgument rule(cx, call, "rule");
  const Value labels = cx.lower(call["labels"]);
  List found{{}, {"values", "labels", "types"}};
  parallel_for(cx, {length, cx.b.like(length, 1)}, [&](ir::ParallelForBuilder& loop) {
    const ir::Value first = cx.b.convert(cx.element(start.at(loop.row())).number, Type::Int64);
    const Value given = rule.at(loop.row());
    const Value types = collect_types(loop, given, length);
    found.elements = {place(cx, loop, given, first, total), Null{}, types};
    if (const auto* names = labels.as<Callable>())
      found.elements[1] =
          place(cx, loop, cx.calls.call_values(*names, call.code(), {untagged(given)}, {""}), first,
                total);
  });
  return found;
}

// Runs the code with the random numbers that it had the last time.
Value lower_again(Lowering& cx, const Call& call) {
  cx.random.set_draw_count(offset_argument(cx, call["draws"]));
  return cx.evaluate(call["code"]);
}

Value lower_draw_count(Lowering& cx, const Call& /*call*/) {
  return known(cx.b, RType::Int64, cx.random.draw_count());
}

}  // namespace

Builtins apply_builtins() {
  return {
      {".summary", {"rule", "serial"}, lower_summary, kPrimitive},
      {".form", {"rule"}, lower_form, kPrimitive},
      {".is_parallel", {"rule"}, lower_is_parallel, kPrimitive},
      {".each", {"n", "rule"}, lower_each, kPrimitive},
      {".measured", {"code"}, lower_measured, kPrimitive},
      {".first_iteration", {"code"}, lower_first_iteration, kPrimitive},
      {".place", {"n", "total", "start", "rule", "labels"}, lower_place, kPrimitive},
      {".draw_count", {}, lower_draw_count, kPrimitive},
      {".again", {"draws", "code"}, lower_again, kPrimitive},
  };
}

}  // namespace gk::front
